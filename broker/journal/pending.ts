import type { Sql } from '../../platform/database.js';
import { type Batch, headerAt, messageId } from '../../sdk/protocol/batch.js';
import { expiryOf, type Stamps } from '../../sdk/protocol/envelope.js';
import type { Header } from '../../sdk/protocol/header.js';

/** Wakes the gateways when a pending row has become due. */
export const pendingTopic = 'quayside_pending';

/**
 * What a pending message has yet to pass first: its channel's `inflow` step; rights and moderation, as an `arrival`
 * from another channel; the admit steps once more, after a failure; the publish steps; or none, as a reply that
 * its caller did not take, or a message that passed them all when its transaction `committed`.
 */
export type PendingStage = 'inflow' | 'arrival' | 'admission' | 'publication' | 'numbering' | 'committed';

/** In SQL: the row has come from another channel, and has yet to be admitted. */
export const isArriving = `stage IN ('inflow', 'arrival')`;

export interface Terms {
  approved: boolean;
  /** `publication` unless given. */
  stage?: PendingStage;
  /** The extension that sent them here. */
  enabledId?: number;
  priority?: number;
  notBefore?: number;
  /** The extension that held them, or failed on them, and why. */
  heldBy?: string;
  reason?: string;
}

/** Messages that are to wait in PostgreSQL until their channel's interceptor publishes them. */
export interface Waiting extends Terms {
  channelId: number;
  batch: Omit<Batch, 'sender' | 'sequence'>;
  /** Absent while they wait for the owner, or behind a message that does. */
  dueInSeconds?: number;
  /** The places in line that they have had, if they go back to wait again. */
  positions?: number[];
}

export async function insertPending(sql: Sql, waiting: Waiting[]): Promise<void> {
  if (waiting.length === 0) return;
  // Copies of one message share its bytes, which then travel once.
  const starts = new Map<Buffer, number>();
  let end = 1;
  const rows = waiting.flatMap(({ batch, positions, ...terms }) => {
    let offset = starts.get(batch.bodies) ?? (end += batch.bodies.length) - batch.bodies.length;
    starts.set(batch.bodies, offset);
    return batch.sizes.map((size, index) => ({
      position: positions?.[index],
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
      // Last, since fields after a spread would cost more than the rest of a row.
      ...terms,
    }));
  });
  await sql.query(
    `WITH inserted AS (
       INSERT INTO pending (position, channel_id, message_id, sender_id, stream, number, sent_at, expires_at, header,
         body, approved, due_at, redriven_to, stage, enabled_id, priority, not_before, held_by, reason)
       SELECT coalesce(position, nextval('pending_position_seq')), "channelId", id, "senderId", stream, number, "sentAt",
         "expiresAt", header, substring($2::bytea FROM start FOR size), approved, now() + "dueInSeconds" * interval '1 s',
         "redrivenTo", coalesce(stage, 'publication'), "enabledId", coalesce(priority, 0),
         to_timestamp("notBefore" / 1000.0), "heldBy", reason
       FROM json_to_recordset($1) AS message (position bigint, "channelId" integer, id text, "senderId" integer,
         stream text, number bigint, "sentAt" bigint, "expiresAt" bigint, header json, start integer, size integer,
         approved boolean, "dueInSeconds" integer, "redrivenTo" integer, stage text, "enabledId" integer,
         priority integer, "notBefore" float, "heldBy" text, reason text)
       RETURNING due_at)
     SELECT pg_notify('${pendingTopic}', '') WHERE EXISTS (SELECT FROM inserted WHERE due_at <= now())`,
    [JSON.stringify(rows), Buffer.concat([...starts.keys()])],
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
  heldBy: string | null;
  reason: string | null;
}

export const pendingColumns = `
  pending.position, pending.channel_id AS "channelId", pending.sender_id AS "senderId",
  (SELECT name FROM members WHERE id = pending.sender_id) AS sender, pending.stream, pending.number,
  pending.sent_at AS "sentAt", pending.header, length(pending.body) AS size, pending.sequence,
  pending.redriven_to AS "redrivenTo", pending.held_by AS "heldBy", pending.reason`;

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
