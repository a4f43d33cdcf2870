import type { Sql } from '../../platform/database.js';
import type { Lease } from '../cluster/lease.js';
import type { Core } from '../core.js';
import { entryValues, insertEntriesSql } from '../journal/entry.js';
import { releaseApproved } from '../journal/held.js';
import { keyHashOf } from '../journal/identity.js';
import { postNotices } from '../journal/notices.js';
import { insertPending } from '../journal/pending.js';
import type { NewKey } from './judge.js';
import type { ChannelPlan } from './plan.js';
import { StateConflict, type VersionedState } from './state.js';

export interface Commit {
  lease: Lease;
  plans: ChannelPlan[];
  keys: NewKey[];
  state: VersionedState;
  heads: { channelId: number; last: number; confirmed: number }[];
}

/** What `hold_channels` raises. */
const registryChanged = 'QL002';

// PostgreSQL runs the closing SELECT first, so the locks are held before anything is written.
const journalSql = `
  WITH entries AS (${insertEntriesSql}),
  moved AS (
    SELECT * FROM unnest($3::integer[], $4::bigint[], $5::bigint[]) AS head (id, last, confirmed)),
  heads AS (
    UPDATE channel_heads SET last_sequence = moved.last, confirmed_through = moved.confirmed
    FROM moved WHERE channel_id = moved.id AND channel_id = ANY ($3)),
  confirmed AS (
    DELETE FROM pending USING moved
    WHERE channel_id = moved.id AND channel_id = ANY ($3) AND sequence <= moved.confirmed),
  keys AS (
    INSERT INTO idempotency_keys (key_hash, message_id, stream, number)
    SELECT * FROM json_to_recordset($6) AS key (hash text, id text, stream text, number bigint)
    ON CONFLICT (key_hash, message_id)
    DO UPDATE SET stream = excluded.stream, number = excluded.number, created_at = now())
  SELECT hold_lease('lane', $7, $8), hold_channels($9, $10)`;

/**
 * Writes plans to the journal, all or none. Returns false, having written nothing, if the rights or the state that
 * they rest on have changed; those are then up to date. Plain traffic takes a single statement.
 */
export async function commit({ database, view }: Core, work: Commit): Promise<boolean> {
  const postings = work.plans.flatMap((plan) => plan.postings);
  const touchesPending = work.plans.some(({ waiting, released }) => waiting.length + released.length > 0);
  const isPlain = !touchesPending && postings.length === 0 && !work.state.isUsed;
  try {
    if (isPlain) {
      await writeJournal(database, work);
    } else {
      await database.transaction(async (sql) => {
        await writeJournal(sql, work);
        await work.state.write(sql);
        for (const plan of work.plans) await writePending(sql, plan);
        await postNotices(sql, postings);
      });
    }
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === registryChanged) await view.refresh();
    else if (!(error instanceof StateConflict)) throw error;
    return false;
  }
}

async function writeJournal(sql: Sql, { lease, plans, keys, heads }: Commit): Promise<void> {
  const values = [
    ...entryValues(plans.flatMap(({ entries }) => entries)),
    heads.map(({ channelId }) => channelId),
    heads.map(({ last }) => last),
    heads.map(({ confirmed }) => confirmed),
    JSON.stringify(keys.map((key) => ({ ...key, hash: keyHashOf(key.id) }))),
    lease.key,
    lease.epoch,
    plans.map(({ channel }) => channel.id),
    plans.map(({ channel }) => channel.version),
  ];
  await sql.query(journalSql, values, 'journal');
}

async function writePending(sql: Sql, { channel, waiting, released }: ChannelPlan): Promise<void> {
  if (released.length > 0) {
    await sql.query(
      `WITH released AS (SELECT * FROM json_to_recordset($1) AS row (position bigint, sequence bigint)),
       ended AS (DELETE FROM pending WHERE position IN (SELECT position FROM released WHERE sequence IS NULL))
       UPDATE pending SET sequence = released.sequence FROM released
       WHERE pending.position = released.position AND released.sequence IS NOT NULL`,
      [JSON.stringify(released)],
    );
  }
  await insertPending(sql, waiting);
  const approvedSenders = new Set(
    waiting.filter(({ approved }) => approved).map(({ batch }) => batch.senderId),
  );
  if (approvedSenders.size > 0) await releaseApproved(sql, channel.id, [...approvedSenders]);
}
