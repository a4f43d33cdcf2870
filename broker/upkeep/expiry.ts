import { filteringOf } from '../../admin-service/registry/filters.js';
import type { Sql } from '../../platform/database.js';
import { hasCode } from '../../sdk/protocol/errors.js';
import { type Range, RangeSet } from '../../sdk/protocol/ranges.js';
import type { Core } from '../core.js';
import { countPassed, countUnsettled, oldestUnsettled } from '../delivery/backlog.js';
import type { Deliveries } from '../delivery/deliveries.js';
import { expiredParts, expiry } from '../delivery/endings.js';
import { isAddressedToSql } from '../delivery/entitlement.js';
import type { Fate } from '../delivery/non-deliveries.js';
import { earliestExpiry, entryColumns, selectEntries, sequenceOf } from '../journal/entry.js';
import { decideHeld } from '../journal/held.js';

const entriesPerRun = 1000;
const lookAgainMs = 1000;

/** Ends messages whose time has run out, also where no receiver is there to come across them. */
export async function expire(core: Core, deliveries: Deliveries): Promise<void> {
  const { database, view } = core;
  const now = Date.now();
  const holding = await database.query<{ id: number }>(
    'SELECT DISTINCT channel_id AS id FROM pending WHERE expires_at <= $1 AND sequence IS NULL AND redriven_to IS NULL',
    [now],
  );
  const entries = await selectEntries<{ position: number; behind: number[] }>(
    database,
    `SELECT ${entryColumns}, position, ARRAY(SELECT id FROM readers WHERE channel_id = journal.channel_id
       AND ${isAddressedToSql} AND ended_at IS NULL AND settled_through < sequence + count - 1) AS behind
     FROM journal WHERE expires_at <= $1 ORDER BY expires_at LIMIT ${entriesPerRun}`,
    [now],
  );
  if (holding.length + entries.length === 0) return;
  await view.catchUp();
  for (const { id } of holding) {
    await decideHeld(
      core,
      view.channel(id),
      { expired: true, evenApproved: true },
      { ...expiry, status: 'expired', by: 'expiry' },
    );
  }
  const ending = entries.flatMap((entry) => {
    const parts = expiredParts({ ...entry, sequence: sequenceOf(entry) ?? 0 });
    return entry.behind.flatMap((readerId) => parts.map(({ range }) => ({ entry, readerId, range })));
  });
  for (const readerId of new Set(ending.map((end) => end.readerId))) {
    await end(
      deliveries,
      readerId,
      ending.filter((end) => end.readerId === readerId).map(({ range }) => range),
      expiry,
    );
  }
  // What a receiver has at the moment is spared, and must still expire if that receiver goes away.
  const spared = new Set((await stillUnsettled(database, ending)).map(({ entry }) => entry));
  const nextLooks = entries.map((entry) =>
    spared.has(entry) ? now + lookAgainMs : earliestExpiry(entry, now),
  );
  await database.query(
    'UPDATE journal SET expires_at = next.at FROM unnest($1::bigint[], $2::bigint[]) AS next (position, at) WHERE journal.position = next.position',
    [entries.map(({ position }) => position), nextLooks],
  );
}

async function stillUnsettled<Part extends { readerId: number; range: Range }>(
  sql: Sql,
  parts: Part[],
): Promise<Part[]> {
  const cursors = await sql.query<{ id: number; through: number; above: Range[] }>(
    'SELECT id, settled_through AS through, settled_above AS above FROM readers WHERE id = ANY ($1) AND ended_at IS NULL',
    [[...new Set(parts.map(({ readerId }) => readerId))]],
  );
  const settled = new Map(
    cursors.map(({ id, through, above }) => [id, new RangeSet([[0, through], ...above])]),
  );
  return parts.filter(({ readerId, range }) => settled.get(readerId)?.missing(range).length);
}

/** Where the owner has capped a backlog, ends its oldest messages until it fits. */
export async function enforceCaps({ database, view }: Core, deliveries: Deliveries): Promise<void> {
  const capped = await database.query<{ readerId: number; cap: number }>(
    `SELECT reader_id AS "readerId", max_backlog AS cap FROM subscriptions
       JOIN readers ON readers.id = reader_id JOIN channel_heads AS head ON head.channel_id = readers.channel_id
     WHERE max_backlog IS NOT NULL AND head.last_sequence - settled_through > max_backlog`,
  );
  for (const { readerId, cap } of capped) {
    const reader = view.reader(readerId);
    // What a filter is about to drop must not push out what it has passed.
    const rules = reader && filteringOf(view, reader);
    const count = rules
      ? countPassed(database, readerId, rules.key)
      : countUnsettled(database, readerId, 'with notices');
    let excess = (await count) - cap;
    const ranges: Range[] = [];
    for (const {
      range: [first, last],
    } of excess > 0 ? await oldestUnsettled(database, readerId, entriesPerRun) : []) {
      if (excess > 0) ranges.push([first, Math.min(last, first + excess - 1)]);
      excess -= last - first + 1;
    }
    await end(deliveries, readerId, ranges, {
      status: 'discarded',
      reason: `The backlog passed its cap of ${cap} messages`,
    });
  }
}

async function end(deliveries: Deliveries, readerId: number, ranges: Range[], fate: Fate): Promise<void> {
  try {
    for (const range of new RangeSet(ranges).toJSON())
      await deliveries.counters.call(readerId, 'end', { range, fate });
  } catch (error) {
    // The subscription has ended meanwhile, and its backlog with it.
    if (!hasCode(error, 'forbidden')) throw error;
  }
}
