import type { Sql } from '../../platform/database.js';
import { type Batch, headerAt, messageId } from '../../sdk/protocol/batch.js';
import { expiryOf, type Stamps } from '../../sdk/protocol/envelope.js';
import type { Header } from '../../sdk/protocol/header.js';

/** Wakes the gateways when a pending row has become due. */
export const pendingTopic = 'quayside_pending';

/** Messages that are to wait in PostgreSQL until their channel's interceptor publishes them. */
export interface Waiting {
  channelId: number;
  batch: Omit<Batch, 'sender' | 'sequence'>;
  approved: boolean;
  /** Absent while they wait for the owner, or behind a message that does. */
  dueInSeconds?: number;
}

export async function insertPending(sql: Sql, waiting: Waiting[]): Promise<void> {
  if (waiting.length === 0) return;
  let offset = 1;
  const rows = waiting.flatMap(({ batch, ...terms }) =>
    batch.sizes.map((size, index) => ({
      ...terms,
      id: messageId(batch, index),
      senderId: batch.senderId,
      stream: batch.stream,
      number: batch.number + index,
      sentAt: batch.sentAt,
      expiresAt: expiryOf(batch, index),
      redrivenTo: batch.redrivenTo,
      header: headerAt(batch, index),
      size,
      start: (offset += size) - size,
    })),
  );
  await sql.query(
    `WITH inserted AS (
       INSERT INTO pending (channel_id, message_id, sender_id, stream, number, sent_at, expires_at, header, body,
         approved, due_at, redriven_to)
       SELECT "channelId", id, "senderId", stream, number, "sentAt", "expiresAt", header,
         substring($2::bytea FROM start FOR size), approved, now() + "dueInSeconds" * interval '1 s', "redrivenTo"
       FROM json_to_recordset($1) AS message ("channelId" integer, id text, "senderId" integer, stream text,
         number bigint, "sentAt" bigint, "expiresAt" bigint, header json, start integer, size integer,
         approved boolean, "dueInSeconds" integer, "redrivenTo" integer)
       RETURNING due_at)
     SELECT pg_notify('${pendingTopic}', '') WHERE EXISTS (SELECT FROM inserted WHERE due_at <= now())`,
    [JSON.stringify(rows), Buffer.concat(waiting.map(({ batch }) => batch.bodies))],
  );
}

export interface PendingRow {
  position: number;
  channelId: number;
  sender: string;
  senderId: number;
  stream: string;
  number: number;
  sentAt: number;
  header: Header;
  size: number;
  sequence: number | null;
  redrivenTo: number | null;
}

export const pendingColumns = `
  pending.position, pending.channel_id AS "channelId", pending.sender_id AS "senderId",
  (SELECT name FROM members WHERE id = pending.sender_id) AS sender, pending.stream, pending.number,
  pending.sent_at AS "sentAt", pending.header, length(pending.body) AS size, pending.sequence,
  pending.redriven_to AS "redrivenTo"`;

export function stampsOf({ sender, senderId, stream, number, sentAt, header, ...row }: PendingRow): Stamps {
  const redrivenTo = row.redrivenTo ?? undefined;
  return {
    sender,
    senderId,
    stream,
    number,
    sentAt,
    sequence: row.sequence ?? 0,
    redrivenTo,
    headers: [header],
  };
}
