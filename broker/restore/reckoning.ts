import { onlyRow, type Sql } from '../../platform/database.js';
import { type Range, RangeSet } from '../../sdk/protocol/ranges.js';
import { unsettled } from '../delivery/backlog.js';
import { type Part, recordNonDeliveries } from '../delivery/non-deliveries.js';
import { idempotencyKeyDays } from '../interceptor/precedents.js';
import { idsOf } from '../journal/entry.js';
import { keyHashOf, parseId } from '../journal/identity.js';
import { type Backlogged, backloggedReaders, bareParts } from './exposure.js';
import { causes, listLoss } from './losses.js';
import type { Remains } from './old-queues.js';
import type { Site } from './site.js';

/** For a row of `readers`. One that has only read its feed would look stalled if it counted as having been handed anything. */
export const mayHaveReceivedSql =
  'ended_at IS NULL AND (handed_through >= first_sequence OR offered_through < first_sequence)';

/**
 * Leaves in each backlog only what PostgreSQL can supply, marked as redelivered, since it may have been out before.
 * The rest ends as lost, and its senders are told.
 */
export async function reckon(site: Site, { readerQueues }: Remains): Promise<void> {
  const { database } = site;
  const survivors = new Set(readerQueues.map(({ id }) => id));
  for (const reader of await backloggedReaders(database)) {
    const cause = survivors.has(reader.readerId) ? 'left-queue' : 'queue-gone';
    await settleCommitted(database, reader);
    for (let from = 0; ;) {
      const parts = await bareParts(database, reader.readerId, from);
      if (parts.length === 0) break;
      from = parts.at(-1)?.of.sequence ?? from;
      await database.transaction((sql) => lose(sql, site, { ...reader, cause }, parts));
    }
    await database.transaction((sql) => closeGaps(sql, reader));
  }
  await database.query(
    `UPDATE readers SET handed_through = head.last_sequence FROM channel_heads AS head
     WHERE head.channel_id = readers.channel_id AND handed_through < head.last_sequence AND ${mayHaveReceivedSql}`,
  );
  await database.query('UPDATE channel_heads SET confirmed_through = last_sequence');
  await database.query('DELETE FROM pending WHERE sequence IS NOT NULL');
}

/** What a transaction has acknowledged is no loss, though the cursor in the backup may not show that yet. */
async function settleCommitted(sql: Sql, reader: Backlogged): Promise<void> {
  const rows = await sql.query<{ sequence: number }>(
    `SELECT sequence FROM enlisted_messages JOIN transactions ON id = transaction_id
     WHERE reader_id = $1 AND outcome = 'committed'`,
    [reader.readerId],
  );
  if (rows.length > 0)
    await settle(
      sql,
      reader,
      rows.map(({ sequence }) => [sequence, sequence]),
    );
}

type Loser = Backlogged & { cause: 'left-queue' | 'queue-gone' };

async function lose(sql: Sql, site: Site, reader: Loser, parts: Part[]): Promise<void> {
  const { channel, member: recipient, cause } = reader;
  await settle(
    sql,
    reader,
    parts.map(({ range }) => range),
  );
  await recordNonDeliveries(sql, reader, parts, { status: 'lost', reason: causes[cause] });
  for (const {
    of: run,
    range: [first, last],
  } of parts) {
    const ids = idsOf(run, first - run.sequence, last - first + 1);
    await listLoss(sql, site, {
      channel,
      sender: site.view.member(run.senderId).name,
      recipient,
      cause,
      ids,
    });
    if (cause === 'queue-gone')
      await retireKeys(
        sql,
        ids.filter((id) => parseId(id) === 'keyed'),
      );
  }
}

/** A sender that is told of a loss sends the message again, and that must not pass for a duplicate. */
async function retireKeys(sql: Sql, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await sql.query(
    `UPDATE idempotency_keys SET created_at = now() - interval '${idempotencyKeyDays} days'
     WHERE key_hash = ANY ($1) AND message_id = ANY ($2)`,
    [ids.map(keyHashOf), ids],
  );
}

/** Settles all that the reader is not owed, such as sequences of which nothing is left. */
async function closeGaps(sql: Sql, reader: Backlogged): Promise<void> {
  const owed = await sql.query<{ first: number; last: number }>(
    `SELECT lower(run) AS first, upper(run) - 1 AS last FROM unnest((SELECT range_agg(part) ${unsettled})) AS run`,
    [reader.readerId],
  );
  await settle(
    sql,
    reader,
    new RangeSet(owed.map(({ first, last }) => [first, last])).missing([0, reader.lastSequence]),
  );
}

async function settle(sql: Sql, { readerId }: Backlogged, ranges: Range[]): Promise<void> {
  const { through, above } = onlyRow(
    await sql.query<{ through: number; above: Range[] }>(
      'SELECT settled_through AS through, settled_above AS above FROM readers WHERE id = $1',
      [readerId],
    ),
  );
  const settled = new RangeSet([[0, through], ...above, ...ranges]);
  await sql.query('UPDATE readers SET settled_through = $2, settled_above = $3 WHERE id = $1', [
    readerId,
    settled.through,
    JSON.stringify(settled.toJSON().slice(1)),
  ]);
}
