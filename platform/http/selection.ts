import type { DeadLetterSelection } from '../../sdk/protocol/api/messages.js';
import { invalid } from '../../sdk/protocol/errors.js';

/** Undefined stands for all. */
export function selectedIds({ ids, all }: DeadLetterSelection): string[] | undefined {
  if (!ids && !all) throw invalid('ids', 'is required, unless all is true');
  return ids;
}
