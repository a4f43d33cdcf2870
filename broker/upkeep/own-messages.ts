import { ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import { isAddressedToSql } from '../delivery/entitlement.js';
import { hasChangedSql, takeMark } from './changes.js';

/** A reader's queue also gets the member's own messages. If it only ever sends, nothing else would clear them. */
export function ownMessageClearing({ database }: Core, deliveries: Deliveries): () => Promise<void> {
  let allClearAt: string | undefined;
  return async () => {
    const mark = await takeMark(database);
    const readers = await database.query<{ id: number }>(
      `SELECT id FROM readers JOIN channel_heads AS head USING (channel_id),
         LATERAL (SELECT sender_id, redriven_to FROM journal WHERE channel_id = readers.channel_id
           AND sequence <= settled_through + 1 ORDER BY sequence DESC LIMIT 1) AS journal
       WHERE ended_at IS NULL AND head.confirmed_through > settled_through AND NOT (${isAddressedToSql})
         AND (${hasChangedSql('readers')} OR ${hasChangedSql('head')})`,
      [allClearAt],
    );
    if (readers.length === 0) allClearAt = mark;
    for (const { id } of readers) await deliveries.counters.call(id, 'open', undefined).catch(ignore);
  };
}
