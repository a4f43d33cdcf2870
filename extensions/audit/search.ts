import type { Sql } from '../../platform/database.js';
import type * as api from '../../sdk/protocol/api/audit.js';
import type { Page } from '../../sdk/protocol/api/common.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import { checkTime } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { Opened } from './access.js';
import { type ActionEvent, actionsTrail, type Chained, runOf } from './events.js';
import { type Slot, slotsOf } from './manifest.js';
import { loadRecords, type Selection, type StoredRecord } from './stored.js';
import { type Criteria, termsFor } from './terms.js';
import type { Trails } from './trails.js';

/** A cursor is a record's position times this, plus a message's place in it. */
const cursorsPerRecord = limits.batchMessages;
/** After this many, a search answers with what it has, and `next` goes on from there. */
const loadsPerPage = 20;

type Query = Pick<api.AuditQuery, 'after' | 'limit' | 'since' | 'until'>;

export function searchChannel(
  trails: Trails,
  { id: trailId, name, ownerId }: Opened,
  { after, limit, since, until, ...criteria }: api.AuditQuery,
): Promise<Page<api.AuditEntry>> {
  const wanted = Object.entries(criteria) as [keyof api.AuditEntry, string | undefined][];
  const isMatch = (entry: api.AuditEntry): boolean =>
    wanted.every(([field, value]) => value === undefined || entry[field] === value);
  const viewer = ownerId === undefined ? undefined : { ownerId, wantsBodies: false };
  return search(trails, { trailId, viewer }, { after, limit, since, until }, criteria, (stored) =>
    entriesOf(name, stored).map((entry) => (isMatch(entry) ? entry : undefined)),
  );
}

export function searchActions(
  trails: Trails,
  { after, limit, since, until, newestFirst, ...criteria }: api.ActionQuery,
): Promise<Page<api.AuditedAction>> {
  return search(
    trails,
    { trailId: actionsTrail, order: newestFirst ? 'DESC' : 'ASC' },
    { after, limit, since, until },
    criteria,
    ({ record }) => [{ ...(record as Chained<ActionEvent>), kind: undefined }],
  );
}

/** `itemsOf` has an element for each place in a record, which is undefined where that does not match. Backwards, it has only one. */
async function search<Item>(
  trails: Trails,
  { trailId, viewer, order }: Pick<Selection, 'trailId' | 'viewer' | 'order'>,
  { after = 0, limit = 100, since, until }: Query,
  criteria: Criteria,
  itemsOf: (stored: StoredRecord) => (Item | undefined)[],
): Promise<Page<Item>> {
  const sql = trails.database;
  await trails.catchUp(trailId);
  const first = since === undefined ? 1 : await firstAt(sql, trailId, checkTime('since', since));
  const end =
    until === undefined ? Number.MAX_SAFE_INTEGER : await firstAt(sql, trailId, checkTime('until', until));
  const terms = termsFor(criteria);
  const items: Item[] = [];
  let cursor = after;
  for (let loads = 0; loads < loadsPerPage; loads++) {
    const reached = Math.floor((cursor + 1) / cursorsPerRecord);
    const positions: Range =
      order === 'DESC'
        ? [first, Math.min(end, reached ? reached - 1 : end) - 1]
        : [Math.max(first, reached), end - 1];
    const records = await loadRecords(sql, { trailId, positions, terms, viewer, order });
    if (records.length === 0) return { items, next: null };
    for (const stored of records) {
      const start = stored.position * cursorsPerRecord;
      for (const [place, item] of itemsOf(stored).entries()) {
        if (item === undefined || (order !== 'DESC' && start + place <= after)) continue;
        if (items.length === limit)
          return { items, next: String(order === 'DESC' ? cursor : start + place - 1) };
        items.push(item);
      }
      cursor = start + cursorsPerRecord - 1;
    }
  }
  return { items, next: String(cursor) };
}

/** The position of the first record at or after a time, or one beyond any. */
async function firstAt(sql: Sql, trailId: number, time: string): Promise<number> {
  const [row] = await sql.query<{ position: number }>(
    'SELECT position FROM audit_records WHERE trail_id = $1 AND at >= $2 ORDER BY at, position LIMIT 1',
    [trailId, new Date(time)],
  );
  return row?.position ?? Number.MAX_SAFE_INTEGER;
}

function entriesOf(channel: string, { record, contents }: StoredRecord): api.AuditEntry[] {
  if (record.kind === 'action') return [];
  const about = { position: record.position, at: record.at, reason: contents?.reason ?? record.reason };
  if (record.kind === 'aged') return [{ ...about, status: record.kind }];
  if (record.kind !== 'verdict')
    return [{ ...about, status: record.kind, by: record.by, id: 'id' in record ? record.id : undefined }];

  const { status, by, moderator, sender, sentAt, sequence, redriven } = record;
  const stamps = { ...runOf(record), sender, senderId: 0, sentAt: Date.parse(sentAt) };
  return slotsOf(record, contents).map(({ received, changed }, index) => ({
    ...about,
    status,
    by,
    moderator,
    ...describeMessage(channel, stamps, index, sentAt),
    sequence: sequence && sequence + index,
    redriven,
    received: received && presentSlot(received),
    changed: changed && presentSlot(changed),
  }));
}

export function presentSlot({ size, sha256, state }: Slot): api.AuditedBody {
  return { size, sha256, state };
}
