import { filteringOf } from '../../admin-service/registry/filters.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import { lagsOf } from '../delivery/screening.js';

/** Filters work in delivery, which must therefore run for a reader that is away too. */
export function filteredMessageClearing(
  { database, view }: Core,
  deliveries: Deliveries,
): () => Promise<void> {
  let filtered: { readerId: number; key: string }[] = [];
  let seenVersion: number | undefined;
  return async () => {
    if (seenVersion !== view.state.version) {
      filtered = view.allReaders().flatMap((reader) => {
        const key = filteringOf(view, reader)?.key;
        return key === undefined ? [] : [{ readerId: reader.readerId, key }];
      });
      seenVersion = view.state.version;
    }
    const lags = filtered.length === 0 ? [] : await lagsOf(database, filtered);
    await Promise.all(
      lags.map(({ readerId }) => deliveries.counters.call(readerId, 'open', undefined).catch(ignore)),
    );
  };
}
