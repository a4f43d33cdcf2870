import type { Reader } from '../../admin-service/registry/view.js';
import type { Database, Sql } from '../../platform/database.js';
import type { DeadLetter } from '../../sdk/protocol/api/messages.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { insertPending } from '../journal/pending.js';
import { type Addressee, tallyParts, tellSenders, wholeOf } from './non-deliveries.js';

export interface StoredDeadLetter {
  position: number;
  stamps: Omit<Batch, 'bodies'>;
  reason: string;
  attempts: number;
  error: string | null;
  endedAt: Date;
}

const columns = 'position, stamps, reason, attempts, error, ended_at AS "endedAt"';
const ofReader = `reader_id = $1 AND status = 'dead-lettered'`;
const selected = `${ofReader} AND ($2::text[] IS NULL OR message_id = ANY ($2))`;

export function listDeadLetters(
  sql: Sql,
  readerId: number,
  after: number,
  take: number,
): Promise<StoredDeadLetter[]> {
  return sql.query(
    `SELECT ${columns} FROM non_deliveries WHERE ${ofReader} AND position > $2 ORDER BY position LIMIT $3`,
    [readerId, after, take],
  );
}

export async function findDeadLetter(
  sql: Sql,
  readerId: number,
  id: string,
): Promise<(StoredDeadLetter & { body: Buffer }) | undefined> {
  const rows = await sql.query<StoredDeadLetter & { body: Buffer }>(
    `SELECT ${columns}, body FROM non_deliveries WHERE ${selected}`,
    [readerId, [id]],
  );
  return rows[0];
}

export function presentDeadLetter(
  channel: string,
  { stamps, reason, attempts, error, endedAt }: StoredDeadLetter,
): DeadLetter {
  const about = {
    sequence: stamps.sequence,
    size: stamps.sizes[0] ?? 0,
    attempts,
    reason,
    error: error ?? undefined,
  };
  return { ...describeMessage(channel, stamps), ...about, deadLetteredAt: endedAt.toISOString() };
}

/** Publishes dead letters again, in their first order and to their reader alone. Returns how many. */
export async function redrive(
  database: Database,
  { readerId, channelId }: Reader,
  ids?: string[],
): Promise<number> {
  // Chosen first, so that a message which fails again at once is not redriven again by this call.
  const letters = await database.query<{ position: number; size: number }>(
    `SELECT position, length(body) AS size FROM non_deliveries WHERE ${selected} ORDER BY sequence`,
    [readerId, ids],
  );
  let count = 0;
  while (letters.length > 0) {
    let bytes = 0;
    const end = letters.findIndex(({ size }, index) => (bytes += size + 4096) > 8 * MiB && index > 0);
    const positions = letters.splice(0, end < 0 ? letters.length : end).map(({ position }) => position);
    count += await database.transaction(async (sql) => {
      const rows = await sql.query<{ stamps: StoredDeadLetter['stamps']; bodies: Buffer }>(
        `WITH taken AS (SELECT * FROM non_deliveries WHERE ${ofReader} AND position = ANY ($2) FOR UPDATE),
         marked AS (UPDATE non_deliveries SET status = 'redriven', body = NULL WHERE position IN (SELECT position FROM taken))
         SELECT stamps, body AS bodies FROM taken ORDER BY sequence`,
        [readerId, positions],
      );
      const batches = rows.map(({ stamps, bodies }) => ({ ...stamps, bodies, redrivenTo: readerId }));
      await insertPending(
        sql,
        batches.map((batch) => ({ channelId, batch, approved: true, dueInSeconds: 0 })),
      );
      return rows.length;
    });
  }
  return count;
}

/** Ends dead letters for good, and tells their senders. Returns how many. */
export async function discard(
  sql: Sql,
  addressee: Addressee,
  reason: string,
  ids?: string[],
): Promise<number> {
  const rows = await sql.query<Pick<StoredDeadLetter, 'stamps'>>(
    `UPDATE non_deliveries SET status = 'discarded', reason = $3, body = NULL, ended_at = now() WHERE ${selected} RETURNING stamps`,
    [addressee.readerId, ids, reason],
  );
  const tally = tallyParts(rows.map(({ stamps }) => wholeOf(stamps)));
  await tellSenders(sql, addressee, tally, { status: 'discarded', reason });
  return rows.length;
}
