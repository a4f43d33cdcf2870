import type { Sql } from '../../platform/database.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { limits, MiB } from '../../sdk/protocol/limits.js';
import { pendingColumns, type PendingRow, stampsOf } from '../journal/pending.js';

/** Pending rows, joined into a batch. */
export interface Release {
  channelId: number;
  positions: number[];
  batch: Batch;
}

type Row = PendingRow & { body: Buffer };

/** A lane's oldest rows whose time has come: a few hundred, or a few megabytes. */
export async function loadDue(sql: Sql, lane: number): Promise<Release[]> {
  const rows = await sql.query<Row>(
    `SELECT ${pendingColumns}, body FROM pending JOIN (
       SELECT position, sum(size) OVER (ORDER BY position) - size AS before FROM (
         SELECT position, length(body) AS size FROM pending JOIN channel_heads USING (channel_id)
         WHERE lane = $1 AND due_at <= now() AND sequence IS NULL ORDER BY position LIMIT 500) AS oldest
     ) AS due USING (position) WHERE before < ${4 * MiB} ORDER BY position`,
    [lane],
  );
  return join(rows);
}

/** Rows that an earlier interceptor numbered, but did not see confirmed. */
export async function loadUnconfirmed(sql: Sql, channelIds: number[]): Promise<Release[]> {
  const rows = await sql.query<Row>(
    `SELECT ${pendingColumns}, body FROM pending WHERE channel_id = ANY ($1) AND sequence IS NOT NULL
     ORDER BY channel_id, sequence`,
    [channelIds],
  );
  return join(rows);
}

function join(rows: Row[]): Release[] {
  const runs: { first: Row; rows: Row[]; bytes: number }[] = [];
  for (const row of rows) {
    const run = runs.at(-1);
    if (run && continues(run.first, run.rows.length, row) && run.bytes + row.size <= limits.parcelBytes) {
      run.rows.push(row);
      run.bytes += row.size;
    } else {
      runs.push({ first: row, rows: [row], bytes: row.size });
    }
  }
  return runs.map(({ first, rows }) => ({
    channelId: first.channelId,
    positions: rows.map(({ position }) => position),
    batch: {
      ...stampsOf(first),
      headers: rows.map(({ header }) => header),
      sizes: rows.map(({ size }) => size),
      bodies: Buffer.concat(rows.map(({ body }) => body)),
    },
  }));
}

function continues(first: Row, length: number, row: Row): boolean {
  return (
    row.stream === first.stream &&
    row.number === first.number + length &&
    row.sentAt === first.sentAt &&
    row.redrivenTo === first.redrivenTo &&
    row.sequence === (first.sequence === null ? null : first.sequence + length)
  );
}
