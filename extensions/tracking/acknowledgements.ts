import type { Sql } from '../../platform/database.js';
import { trackingLimits } from '../../sdk/protocol/api/tracking.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { RangeSet } from '../../sdk/protocol/ranges.js';
import type { Host } from '../built-in.js';
import { credit } from './conditions.js';
import type { ReaderRange, Span } from './journal-port.js';
import { asksForReceipt, longestRun, type Run, withHeaders } from './runs.js';

/** Sequences that a reader has newly settled. */
export interface Settlement extends ReaderRange {
  channelId: number;
  memberId: number;
}

/** Messages of one run that one member has acknowledged. */
type Acknowledged = Span & Pick<Run, 'channelId' | 'senderId' | 'receipts'> & { memberId: number };

const awaited = `tracking_conditions WHERE status = 'open' AND expect = 'acknowledgement'`;

/** Counts towards conditions, and sends receipts for, what was settled by being acknowledged. */
export async function acknowledge(host: Host, sql: Sql, settlements: Settlement[]): Promise<void> {
  if (settlements.length === 0) return;
  const parts = await partsOfInterest(sql, await onlyAcknowledged(host, sql, settlements));
  if (parts.length === 0) return;
  await credit(
    sql,
    `SELECT id, "memberId" AS member
     FROM json_to_recordset($1) AS part (stream text COLLATE "C", number bigint, count integer, "memberId" integer),
       LATERAL (SELECT id FROM ${awaited} AND stream = part.stream
         AND number >= part.number AND number < part.number + part.count OFFSET 0) AS concerned`,
    [JSON.stringify(parts)],
  );
  await sendReceipts(
    host,
    sql,
    parts.filter(({ receipts }) => receipts !== null),
  );
}

async function onlyAcknowledged(
  { journal }: Host,
  sql: Sql,
  settlements: Settlement[],
): Promise<Settlement[]> {
  const ended = new Map(settlements.map(({ readerId }) => [readerId, new RangeSet()]));
  for (const { readerId, first, last } of await journal.unacknowledged(sql, settlements))
    ended.get(readerId)?.add([first, last]);
  return settlements.flatMap((settlement) => {
    const ranges = ended.get(settlement.readerId)?.missing([settlement.first, settlement.last]) ?? [];
    return ranges.map(([first, last]) => ({ ...settlement, first, last }));
  });
}

/** A reader also settles its own messages and others' redrives, which were never for it. */
function partsOfInterest(sql: Sql, acknowledged: Settlement[]): Promise<Acknowledged[]> {
  return sql.query(
    `WITH range AS MATERIALIZED (
       SELECT *, EXISTS (SELECT FROM ${awaited} AND channel_id = "channelId") AS "isAwaited"
       FROM json_to_recordset($1) AS range ("readerId" integer, "channelId" integer, "memberId" integer,
         first bigint, last bigint))
     SELECT "channelId", "memberId", sender_id AS "senderId", receipts, stream,
       number + greatest(first - sequence, 0) AS number,
       least(last, sequence + count - 1) - greatest(first, sequence) + 1 AS count
     FROM range, LATERAL (SELECT * FROM tracking_runs WHERE channel_id = "channelId"
       AND sequence > first - ${longestRun} AND sequence <= last AND sequence + count > first
       AND sender_id <> "memberId" AND coalesce(redriven_to, "readerId") = "readerId"
       AND ("isAwaited" OR receipts IS NOT NULL) OFFSET 0) AS run
     ORDER BY sequence`,
    [JSON.stringify(acknowledged)],
  );
}

/** One for each sender, channel and recipient. The gateway has no mailbox, so a notice never gets a receipt. */
async function sendReceipts(host: Host, sql: Sql, parts: Acknowledged[]): Promise<void> {
  const groups = new Map<string, { part: Acknowledged; ids: string[] }>();
  for (const part of await withHeaders(host, sql, parts)) {
    const key = `${part.senderId} ${part.channelId} ${part.memberId}`;
    const group = groups.get(key) ?? { part, ids: [] };
    groups.set(key, group);
    part.headers.forEach((header, index) => {
      if (part.receipts === 'all' || asksForReceipt(header)) group.ids.push(messageId(part, index));
    });
  }
  await host.directory.catchUp();
  const postings: Parameters<Host['notify']>[1] = [];
  for (const { part, ids: all } of groups.values()) {
    const channel = host.directory.channelName(part.channelId);
    const recipient = host.directory.memberName(part.memberId);
    while (all.length > 0) {
      const ids = all.splice(0, trackingLimits.idsPerReceipt);
      const body = { channel, recipient, count: ids.length, ids };
      postings.push({ to: { memberId: part.senderId }, notice: { type: 'quayside.tracking.receipt', body } });
    }
  }
  await host.notify(sql, postings);
}
