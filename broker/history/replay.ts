import { filteringOf } from '../../admin-service/registry/filters.js';
import type { Reader } from '../../admin-service/registry/view.js';
import type { Chore } from '../../extensions/built-in.js';
import { onlyRow, type Sql } from '../../platform/database.js';
import type { Replay } from '../../sdk/protocol/api/history.js';
import { headerAt } from '../../sdk/protocol/batch.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { Core } from '../core.js';
import { countUnsettled } from '../delivery/backlog.js';
import { historyAccess, isAddressedTo } from '../delivery/entitlement.js';
import { insertPending, type Waiting } from '../journal/pending.js';
import { type Past, readUnfiltered } from './reading.js';

/** A replay keeps only this far ahead of its reader, so that live messages never wait behind the whole of it. */
const lead = { messages: 10_000, pendingBytes: 16 * MiB };
const messagesPerStep = 1000;

const isRunning = 'next_sequence <= last_sequence AND NOT is_stopped';

export function historyChores(core: Core): Chore[] {
  return [{ name: 'Replaying history', seconds: 0.5, run: (signal) => advanceAll(core, signal) }];
}

/** Durable on return. The first messages are on their way by then, and the chore sees to the rest. */
export async function startReplay(core: Core, { readerId }: Reader, [first, last]: Range): Promise<void> {
  const started = await core.database.query(
    `INSERT INTO replays AS old VALUES ($1, $2, $2, $3) ON CONFLICT (reader_id) DO UPDATE
     SET first_sequence = $2, next_sequence = $2, last_sequence = $3, queued = 0, is_stopped = false
     WHERE old.next_sequence > old.last_sequence OR old.is_stopped RETURNING 1`,
    [readerId, first, last],
  );
  if (started.length === 0)
    throw new QuaysideError('conflict', 'A replay is under way; let it finish, or stop it first');
  await advance(core, readerId);
}

export async function findReplay(sql: Sql, readerId: number): Promise<Replay | undefined> {
  const rows = await sql.query<Replay>(
    `SELECT CASE WHEN is_stopped THEN 'stopped' WHEN ${isRunning} THEN 'running' ELSE 'finished' END AS status,
       first_sequence AS from, last_sequence AS through, queued
     FROM replays WHERE reader_id = $1`,
    [readerId],
  );
  return rows[0];
}

/** What has been queued still arrives. */
export async function stopReplay(sql: Sql, readerId: number): Promise<void> {
  await sql.query(`UPDATE replays SET is_stopped = true WHERE reader_id = $1 AND ${isRunning}`, [readerId]);
}

/** Replays take turns, a step each, until none can go on. */
async function advanceAll(core: Core, signal: AbortSignal): Promise<void> {
  for (let hasMoved = true; hasMoved && !signal.aborted;) {
    hasMoved = false;
    const running = await core.database.query<{ id: number }>(
      `SELECT reader_id AS id FROM replays WHERE ${isRunning}`,
    );
    if (running.length > 0) await core.view.catchUp();
    for (const { id } of running) hasMoved = (await advance(core, id)) || hasMoved;
  }
}

/** Queues the next messages and moves the cursor in one transaction, so a crash neither skips nor repeats any. */
async function advance(core: Core, readerId: number): Promise<boolean> {
  const reader = core.view.reader(readerId);
  const access = reader && (await historyAccess(core, reader));
  if (!reader || !access) {
    await stopReplay(core.database, readerId);
    return false;
  }
  return core.database.transaction(async (sql) => {
    const [replay] = await sql.query<{ next: number; last: number }>(
      `SELECT next_sequence AS next, last_sequence AS last FROM replays
       WHERE reader_id = $1 AND ${isRunning} FOR UPDATE SKIP LOCKED`,
      [readerId],
    );
    const room = replay ? await roomFor(sql, reader) : 0;
    if (!replay || room <= 0) return false;
    const range = [Math.max(replay.next, access.firstSequence), replay.last] as const;
    const { messages, through } = await readUnfiltered(sql, access, range, Math.min(room, messagesPerStep));
    // The copies meet the reader's filters in delivery. This only spares them the trip where the type decides.
    const sieve = filteringOf(core.view, reader)?.sieve;
    const copies = messages
      .filter(
        ({ batch, index }) => isAddressedTo(reader, batch) && !sieve?.refusalOf(headerAt(batch, index).type),
      )
      .map((past) => copyFor(reader, past));
    await insertPending(sql, copies);
    await sql.query('UPDATE replays SET next_sequence = $2, queued = queued + $3 WHERE reader_id = $1', [
      readerId,
      through + 1,
      copies.length,
    ]);
    return true;
  });
}

/** Where the backlog has a cap, a replay leaves half of it free, or it would have live messages discarded. */
async function roomFor(sql: Sql, { channelId, readerId, maxBacklog }: Reader): Promise<number> {
  const rows = await sql.query<{ count: number; bytes: number }>(
    `SELECT count(*), coalesce(sum(length(body)), 0) AS bytes FROM pending
     WHERE channel_id = $1 AND redriven_to = $2 AND sequence IS NULL`,
    [channelId, readerId],
  );
  const pending = onlyRow(rows);
  if (pending.bytes > lead.pendingBytes) return 0;
  const most = Math.min(lead.messages, Math.ceil((maxBacklog ?? Infinity) / 2));
  return most - pending.count - (await countUnsettled(sql, readerId, 'with notices'));
}

function copyFor({ channelId, readerId }: Reader, { batch, index, body }: Past): Waiting {
  const header = headerAt(batch, index);
  const copy = {
    ...batch,
    number: batch.number + index,
    redrivenTo: readerId,
    headers: [{ ...header, marks: { ...header.marks, replayOf: batch.sequence + index } }],
    sizes: [body.length],
    bodies: body,
  };
  return { channelId, batch: copy, approved: true, dueInSeconds: 0 };
}
