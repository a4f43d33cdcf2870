import type { Ledger } from '../../extensions/engine/ledger.js';
import { onlyRow, type Sql } from '../../platform/database.js';
import type { Core } from '../core.js';
import { storeState } from '../extensions/state.js';
import { releaseApproved } from '../journal/held.js';
import { postNotices } from '../journal/notices.js';
import { insertPending } from '../journal/pending.js';
import { record } from '../journal/recording.js';
import { type JournalWrite, type JournalWriter, writeJournal } from './journal-writer.js';
import type { ChannelPlan } from './plan.js';

export interface Commit extends JournalWrite {
  ledger: Ledger;
}

/** What `hold_channels` raises. */
const registryChanged = 'QL002';
const deadlock = '40P01';

/** A pending row was withdrawn or has expired, or an idempotency key was taken, since the plan was made. */
export class Overtaken extends Error {}

/**
 * Writes plans to the journal, all or none. Returns false, having written nothing, if the rights, the state or the
 * pending rows that they rest on have changed. Plain traffic takes a single statement.
 */
export async function commit(
  { database, view }: Core,
  writer: JournalWriter,
  work: Commit,
): Promise<boolean> {
  const { plans, ledger } = work;
  const postings = plans.flatMap((plan) => plan.postings);
  const dispatched = plans.flatMap(({ aftermath }) => aftermath.dispatched);
  const hasMore = plans.some(
    ({ waiting, released, recorded }) => waiting.length + released.length + recorded.length > 0,
  );
  try {
    if (!hasMore && postings.length + dispatched.length + ledger.read.length === 0) {
      await writer.write(work);
      return true;
    }
    return await database.transaction(async (sql) => {
      if (!(await storeState(sql, ledger))) return false;
      await Promise.all([
        writeJournal(sql, [work]),
        ...plans.flatMap((plan) => [
          writePending(sql, plan),
          record(sql, plan.chain.recorders, plan.recorded),
        ]),
        insertPending(sql, dispatched),
        postNotices(sql, postings),
      ]);
      return true;
    });
  } catch (error) {
    return overtaken(view, error);
  }
}

/** Throws the error of a commit, unless another plan may succeed. */
export async function overtaken(view: Core['view'], error: unknown): Promise<false> {
  const { code } = error as { code?: string };
  if (code === registryChanged) await view.refresh();
  else if (code !== deadlock && !(error instanceof Overtaken)) throw error;
  return false;
}

export async function writePending(sql: Sql, { channel, waiting, released }: ChannelPlan): Promise<void> {
  if (released.length > 0) {
    const ended = released.filter(({ sequence }) => sequence === null);
    const numbered = released.filter(({ sequence }) => sequence !== null);
    // No join: while PostgreSQL takes the table for empty, it would compare every row with every one of these.
    const rows = await sql.query<{ count: number }>(
      `WITH ended AS (DELETE FROM pending WHERE position = ANY ($1) RETURNING 1),
       numbered AS (
         UPDATE pending SET sequence = ($3::jsonb->>position::text)::bigint WHERE position = ANY ($2) RETURNING 1)
       SELECT (SELECT count(*) FROM ended) + (SELECT count(*) FROM numbered) AS count`,
      [
        ended.map(({ position }) => position),
        numbered.map(({ position }) => position),
        JSON.stringify(Object.fromEntries(numbered.map(({ position, sequence }) => [position, sequence]))),
      ],
    );
    if (onlyRow(rows).count < released.length) throw new Overtaken();
  }
  await insertPending(sql, waiting);
  const approvedSenders = new Set(
    waiting.filter(({ approved }) => approved).map(({ batch }) => batch.senderId),
  );
  if (approvedSenders.size > 0) await releaseApproved(sql, channel.id, [...approvedSenders]);
}
