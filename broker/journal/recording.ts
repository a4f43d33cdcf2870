import type { Recorded } from '../../extensions/built-in.js';
import type { Enablement } from '../../extensions/engine/enablement.js';
import type { Sql } from '../../platform/database.js';
import { type Entry, sequenceOf } from './entry.js';

export function recordedAs(entry: Entry, sender: string): Recorded {
  const { channelId, senderId, stream, number, sentAt, headers, redrivenTo, status, outcome } = entry;
  const problem = outcome.status === 'rejected' ? outcome.problem : undefined;
  const verdict = { status, sequence: sequenceOf(entry), by: problem?.rejectedBy, reason: problem?.detail };
  return { channelId, sender, senderId, stream, number, sentAt, headers, redrivenTo, ...verdict };
}

/** Gives verdicts to the extensions that keep a record, in the transaction that writes them to the journal. */
export async function record(
  sql: Sql,
  recorders: readonly Enablement[],
  verdicts: Recorded[],
): Promise<void> {
  if (verdicts.length === 0) return;
  for (const { id, channel, extension, settings } of recorders)
    await extension.record?.(sql, verdicts, { id, channelId: channel.id, settings });
}
