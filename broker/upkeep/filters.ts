import { filteringOf } from '../../admin-service/registry/filters.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import { lagsOf } from '../delivery/screening.js';

/** Filters work in delivery, which must therefore run for a reader that is away too. */
export async function clearFilteredMessages({ database, view }: Core, deliveries: Deliveries): Promise<void> {
  const filtered = view.allReaders().flatMap((reader) => {
    const key = filteringOf(view, reader)?.key;
    return key === undefined ? [] : [{ readerId: reader.readerId, key }];
  });
  const lags = filtered.length === 0 ? [] : await lagsOf(database, filtered);
  await Promise.all(
    lags.map(({ readerId }) => deliveries.counters.call(readerId, 'open', undefined).catch(ignore)),
  );
}
