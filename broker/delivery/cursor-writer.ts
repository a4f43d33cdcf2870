import { asIfOneSql, type Database, type Sql } from '../../platform/database.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import type { Lease } from '../cluster/lease.js';
import type { StoredCursor } from './cursor.js';

export type CursorWrite = StoredCursor & Pick<Lease, 'key' | 'epoch'>;

/** Commits the cursors of all of a gateway's readers together. */
export class CursorWriter {
  private queued: CursorWrite[] = [];
  private readonly flush = coalesce(() => store(this.database, this.queued.splice(0)));

  constructor(readonly database: Database) {}

  async write(write: CursorWrite, effects: ((sql: Sql) => Promise<void>)[]): Promise<void> {
    const requireStored = (stored: Set<number>): void => {
      if (!stored.has(write.key))
        throw new Error('The reader has ended, or another gateway has taken it over');
    };
    if (effects.length === 0) {
      this.queued.push(write);
      requireStored(await this.flush());
      return;
    }
    await this.database.transaction(async (sql) => {
      requireStored(await store(sql, [write]));
      for (const effect of effects) await effect(sql);
    });
  }
}

/** Returns the readers whose cursor was stored: those that have not ended, and whose lease is still held. */
async function store(sql: Sql, writes: CursorWrite[]): Promise<Set<number>> {
  const rows = await sql.query<{ id: number }>(
    `WITH held AS (
       SELECT cursor.* FROM json_to_recordset($1) AS cursor (key integer, epoch bigint, "settledThrough" bigint,
         "settledAbove" json, "handedThrough" bigint, failures json, screening json)
       JOIN leases ON kind = 'reader' AND leases.key = cursor.key AND leases.epoch = cursor.epoch
       WHERE ${asIfOneSql('cursor.key')} FOR SHARE OF leases)
     UPDATE readers SET settled_through = "settledThrough", settled_above = "settledAbove",
       handed_through = "handedThrough", failures = held.failures, screening = held.screening
     FROM held WHERE id = held.key AND ended_at IS NULL RETURNING id`,
    // In the order in which a change of the registry would lock them.
    [JSON.stringify(writes.toSorted((a, b) => a.key - b.key))],
    'cursors',
  );
  return new Set(rows.map(({ id }) => id));
}
