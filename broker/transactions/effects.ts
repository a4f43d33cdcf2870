/* What a hearing comes to, written in the PostgreSQL transaction that holds the decision. */
import type { Channel } from '../../admin-service/registry/entities.js';
import type { Sql } from '../../platform/database.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { storeState } from '../extensions/state.js';
import { Overtaken, writePending } from '../interceptor/commit.js';
import { versionsOf } from '../interceptor/journal-writer.js';
import type { ChannelPlan } from '../interceptor/plan.js';
import { type KeyUse, loadKeys } from '../interceptor/precedents.js';
import { type Entry, insertEntries } from '../journal/entry.js';
import { keyHashOf } from '../journal/identity.js';
import { postNotices } from '../journal/notices.js';
import { insertPending } from '../journal/pending.js';
import { record } from '../journal/recording.js';
import type { Hearing } from './hearing.js';
import type { SentMessage } from './log.js';

/**
 * Locks what a hearing rests on, in the interceptor's order, stores the steps' state, and returns the hearing that
 * counts. If the state has changed, the pass is made again while it is locked, since a busy channel's interceptor
 * might win every race. Returns undefined, having written nothing, unless that pass is still `isSuitable`.
 */
export async function secure(
  sql: Sql,
  first: Hearing,
  isSuitable: (hearing: Hearing) => boolean,
  channelsRead: Channel[] = [],
): Promise<Hearing | undefined> {
  const { ledger, findings } = first.trial;
  let hearing = first;
  if (!(await storeState(sql, ledger))) {
    hearing = first.again();
    if (findings.isWanting || !isSuitable(hearing) || !(await storeState(sql, ledger))) return undefined;
  }
  const { plans, submissions, precedents } = hearing;
  const versions = new Map([
    ...channelsRead.map(({ id, version }) => [id, version] as const),
    ...versionsOf(plans),
  ]);
  const [, , keys] = await Promise.all([
    sql.query('SELECT hold_channels($1, $2)', [[...versions.keys()], [...versions.values()]]),
    sql.query('SELECT FROM channel_heads WHERE channel_id = ANY ($1) ORDER BY channel_id FOR UPDATE', [
      plans.map(({ channel }) => channel.id),
    ]),
    loadKeys(sql, submissions),
  ]);
  if (describeUses(keys) !== describeUses(precedents.keys)) throw new Overtaken();
  return hearing;
}

/**
 * Leaves the messages as pending rows. Those that have passed every step are due, and need only their numbers;
 * the others wait as they would outside a transaction.
 */
export async function writeMessages(sql: Sql, id: string, hearing: Hearing): Promise<void> {
  const { plans, judge, submissions } = hearing;
  const due = plans.flatMap(({ channel, publications, relayed }) =>
    [...publications, ...relayed].map((batch) => {
      return { channelId: channel.id, batch, approved: true, dueInSeconds: 0, stage: 'committed' } as const;
    }),
  );
  const keys = [...judge.newKeys.values()].map((key) => ({ ...key, hash: keyHashOf(key.id) }));
  const sent = submissions.flatMap((batch) =>
    batch.sizes.map((_size, index): SentMessage & { senderId: number } => {
      const { channelId, senderId, number } = batch;
      return { id: messageId(batch, index), channelId, senderId, number: number + index };
    }),
  );
  await insertPending(
    sql,
    due.sort((a, b) => a.batch.number - b.batch.number),
  );
  await Promise.all([
    ...plans.map((plan) => writePending(sql, plan)),
    writeVerdicts(sql, id, plans),
    postNotices(
      sql,
      plans.flatMap(({ postings }) => postings),
    ),
    sql.query(
      `WITH keys AS (
         INSERT INTO idempotency_keys (key_hash, message_id, stream, number, by_transaction)
         SELECT *, true FROM json_to_recordset($3) AS key (hash text, id text, stream text, number bigint)
         ON CONFLICT (key_hash, message_id)
         DO UPDATE SET stream = excluded.stream, number = excluded.number, created_at = now(), by_transaction = true)
       UPDATE transaction_participants SET sent = (
         SELECT json_agg(message ORDER BY place) FROM json_array_elements($2) WITH ORDINALITY AS sent (message, place)
         WHERE (message->>'senderId')::integer = member_id)
       WHERE transaction_id = $1`,
      [id, JSON.stringify(sent), JSON.stringify(keys)],
    ),
  ]);
}

/** For the hearing of one rejected message: audit and the steps that count rejections learn of it, as of any other. */
export async function writeRejection(sql: Sql, id: string, { plans }: Hearing): Promise<void> {
  await Promise.all([
    writeVerdicts(sql, id, plans),
    postNotices(
      sql,
      plans.flatMap(({ aftermath }) => aftermath.postings),
    ),
  ]);
}

async function writeVerdicts(sql: Sql, id: string, plans: ChannelPlan[]): Promise<void> {
  const awaitsNumber = ({ status }: { status: string }): boolean =>
    status === 'published' || status === 'relayed';
  const entries = plans.flatMap(({ entries: planned }) =>
    planned.map((entry): Entry => {
      const outcome = { count: entry.outcome.count, status: 'queued' } as const;
      return awaitsNumber(entry)
        ? { ...entry, status: 'held', outcome, kept: undefined, keepSeconds: undefined }
        : entry;
    }),
  );
  const committed = { status: 'held', by: 'transaction', reason: `Committed in ${id}` } as const;
  await Promise.all([
    insertEntries(sql, entries),
    insertPending(
      sql,
      plans.flatMap(({ aftermath }) => aftermath.dispatched),
    ),
    ...plans.map(({ chain, recorded }) =>
      record(
        sql,
        chain.recorders,
        recorded.map((verdict) =>
          awaitsNumber(verdict)
            ? { ...verdict, ...committed, sequence: undefined, published: undefined }
            : verdict,
        ),
      ),
    ),
  ]);
}

function describeUses(keys: Map<string, KeyUse[]>): string {
  const uses = [...keys.values()].flat().map(({ id, outcome }) => `${id} ${outcome.status === 'rejected'}`);
  return uses.sort().join();
}
