import type { Tracking } from '../../sdk/protocol/api/messages.js';
import { type Batch, messageId } from '../../sdk/protocol/batch.js';
import { expiryOf } from '../../sdk/protocol/envelope.js';
import type { Problem } from '../../sdk/protocol/errors.js';
import type { Header } from '../../sdk/protocol/header.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { encodeParcel, type PackedHeaders, packHeaders, unpackHeaders } from '../../sdk/protocol/parcel.js';
import type { Sql } from '../../platform/database.js';

/** One row of the journal: what became of a run of one sender's messages. */
export interface Entry extends Pick<
  Batch,
  'senderId' | 'stream' | 'number' | 'sentAt' | 'headers' | 'redrivenTo'
> {
  channelId: number;
  /** Made when the messages came from the owner queue, rather than later, from pending rows. */
  isArrival: boolean;
  /** `repeat`: the number was spent on an idempotency key that an earlier message has. */
  status: Tracking['status'] | 'repeat';
  outcome: Outcome;
  /** The messages themselves, where RabbitMQ could not supply them again, or the channel keeps a history. */
  kept?: Batch;
  /** How long the history has them. */
  keepSeconds?: number;
}

export function rejection(
  count: number,
  rejectedBy: string,
  detail: string,
  code: Problem['code'] = 'rejected',
  errors: Problem['errors'] = [{ message: detail }],
): Outcome {
  return { count, status: 'rejected', problem: { code, detail, rejectedBy, errors } };
}

/** The outcome of some of the messages in a run. */
export function sliceOutcome(outcome: Outcome, offset: number, count: number): Outcome {
  return outcome.status === 'published'
    ? { ...outcome, count, sequence: outcome.sequence + offset }
    : { ...outcome, count };
}

/** The first sequence, if this entry is the one that numbered its messages. */
export function sequenceOf({ status, outcome }: Entry): number | undefined {
  return status === 'published' && outcome.status === 'published' ? outcome.sequence : undefined;
}

export function idsOf(
  run: Pick<Batch, 'stream' | 'number' | 'headers'>,
  from = 0,
  count = run.headers.length,
): string[] {
  return Array.from({ length: count }, (_, index) => messageId(run, from + index));
}

export function earliestExpiry(run: Pick<Batch, 'headers' | 'sentAt'>, after = 0): number | undefined {
  let earliest: number | undefined;
  run.headers.forEach((_header, index) => {
    const expiry = expiryOf(run, index);
    if (expiry !== undefined && expiry > after) earliest = Math.min(expiry, earliest ?? expiry);
  });
  return earliest;
}

/** Takes the two values of `entryValues` as $1 and $2. */
export const insertEntriesSql = `
  INSERT INTO journal (channel_id, sender_id, stream, number, count, is_arrival, status, sequence, outcome, headers,
    parcel, attachments, redriven_to, sent_at, expires_at, keep_until)
  SELECT "channelId", "senderId", stream, number, count, "isArrival", status, sequence, outcome, headers,
    substring($2::bytea FROM "keptAt" FOR "keptBytes"), attachments, "redrivenTo", "sentAt", "expiresAt",
    now() + "keepSeconds" * interval '1 s'
  FROM json_to_recordset($1) AS entry ("channelId" integer, "senderId" integer, stream text, number bigint,
    count integer, "isArrival" boolean, status text, sequence bigint, outcome json, headers json, "keptAt" integer,
    "keptBytes" integer, attachments text[], "redrivenTo" integer, "sentAt" bigint, "expiresAt" bigint,
    "keepSeconds" float)`;

export function entryValues(entries: Entry[]): [rows: string, kept: Buffer] {
  const parcels: Buffer[] = [];
  let keptBytes = 0;
  const rows = entries.map((entry) => {
    const parcel = entry.kept && encodeParcel(null, [entry.kept]);
    const keptAt = keptBytes + 1;
    if (parcel) parcels.push(parcel);
    keptBytes += parcel?.length ?? 0;
    const sequence = sequenceOf(entry);
    // Field by field, since a spread with further fields would cost more than the rest of a row.
    return {
      channelId: entry.channelId,
      senderId: entry.senderId,
      stream: entry.stream,
      number: entry.number,
      isArrival: entry.isArrival,
      status: entry.status,
      outcome: entry.outcome,
      redrivenTo: entry.redrivenTo,
      sentAt: entry.sentAt,
      keepSeconds: entry.keepSeconds,
      keptAt,
      keptBytes: parcel?.length,
      count: entry.headers.length,
      sequence,
      headers: packHeaders(entry.headers),
      attachments: attachmentIds(entry.headers),
      expiresAt: sequence && earliestExpiry(entry),
    };
  });
  return [JSON.stringify(rows), Buffer.concat(parcels)];
}

export async function insertEntries(sql: Sql, entries: Entry[]): Promise<void> {
  await sql.query(insertEntriesSql, entryValues(entries));
}

export function attachmentIds(headers: Header[]): string[] | undefined {
  if (!headers.some((header) => header.attachments)) return undefined;
  return headers.flatMap((header) => header.attachments?.map(({ id }) => id) ?? []);
}

export const entryColumns = `
  journal.channel_id AS "channelId", journal.sender_id AS "senderId", journal.stream, journal.number,
  journal.is_arrival AS "isArrival", journal.status, journal.outcome, journal.headers,
  journal.redriven_to AS "redrivenTo", journal.sent_at AS "sentAt"`;

/** Runs a query that selects `entryColumns`, and any `Extra` ones. */
export async function selectEntries<Extra = unknown>(
  sql: Sql,
  text: string,
  values: unknown[],
): Promise<(Entry & Extra)[]> {
  const rows = await sql.query<Entry & Extra & { headers: PackedHeaders; redrivenTo: number | null }>(
    text,
    values,
  );
  return rows.map((row) => ({
    ...row,
    headers: unpackHeaders(row.headers, row.outcome.count),
    redrivenTo: (row.redrivenTo as number | null) ?? undefined,
  }));
}
