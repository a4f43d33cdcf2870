import type { Sql } from '../../platform/database.js';
import type { AttachmentReference } from '../../sdk/protocol/header.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { attachmentIds, type Entry, sliceOutcome } from '../journal/entry.js';
import { keyHashOf } from '../journal/identity.js';
import { entriesAbout, longestEntry } from '../journal/lookup.js';
import type { Submission } from './submission.js';

export const idempotencyKeyDays = 30;

export interface KeyUse {
  id: string;
  outcome: Outcome;
}

type StoredAttachment = Pick<AttachmentReference, 'id' | 'size' | 'sha256'> & { uploaderId: number };

/** What PostgreSQL knows that bears on a group of submissions. A plan adds to it as it decides. */
export interface Precedents {
  /** The first number of each stream that has not been seen. */
  nextNumbers: Map<string, number>;
  /** By stream, about the numbers that have. */
  entries: Map<string, Entry[]>;
  keys: Map<string, KeyUse[]>;
  attachments: Map<string, StoredAttachment>;
}

/** Asks PostgreSQL nothing for a known stream that goes on with plain messages. */
export async function loadPrecedents(
  sql: Sql,
  submissions: Submission[],
  knownNext: (stream: string) => number | undefined,
): Promise<Precedents> {
  const nextNumbers = await loadNextNumbers(sql, submissions, knownNext);
  const resent = submissions.filter(({ stream, number }) => number < (nextNumbers.get(stream) ?? 0));
  const entries = new Map<string, Entry[]>();
  for (const entry of await entriesAbout(
    sql,
    resent.map((batch) => ({ ...batch, count: batch.sizes.length })),
  )) {
    append(entries, entry.stream, entry);
  }
  return {
    nextNumbers,
    entries,
    keys: await loadKeys(sql, submissions),
    attachments: await loadAttachments(sql, submissions),
  };
}

/** A pass adds to its precedents, and may be thrown away. */
export function copyOf({ nextNumbers, entries, keys, attachments }: Precedents): Precedents {
  const copied = <Item>(lists: Map<string, Item[]>): Map<string, Item[]> =>
    new Map([...lists].map(([key, list]) => [key, [...list]]));
  return { nextNumbers: new Map(nextNumbers), entries: copied(entries), keys: copied(keys), attachments };
}

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

async function loadNextNumbers(
  sql: Sql,
  submissions: Submission[],
  knownNext: (stream: string) => number | undefined,
): Promise<Map<string, number>> {
  const nextNumbers = new Map<string, number>();
  const unknown = new Set<string>();
  for (const { stream, isFirstSight } of submissions) {
    const next = isFirstSight ? 0 : knownNext(stream);
    if (next === undefined) unknown.add(stream);
    nextNumbers.set(stream, next ?? 0);
  }
  if (unknown.size === 0) return nextNumbers;
  const rows = await sql.query<{ stream: string; next: number }>(
    `SELECT wanted.stream, latest.next FROM unnest($1::text[]) AS wanted (stream),
       LATERAL (SELECT number + count AS next FROM journal WHERE stream = wanted.stream AND is_arrival
         ORDER BY number DESC LIMIT 1) AS latest`,
    [[...unknown]],
  );
  for (const { stream, next } of rows) nextNumbers.set(stream, next);
  return nextNumbers;
}

export async function loadKeys(sql: Sql, submissions: Submission[]): Promise<Map<string, KeyUse[]>> {
  const keys = new Map<string, KeyUse[]>();
  const wanted = new Set<string>();
  for (const { headers } of submissions) {
    for (const { id } of headers) if (id !== undefined) wanted.add(keyHashOf(id));
  }
  if (wanted.size === 0) return keys;
  // A probe for each key: given a list, the planner would scan a table that has grown since it was last analysed.
  const rows = await sql.query<KeyUse & { offset: number }>(
    `SELECT message_id AS id, outcome, key.number - latest.number AS offset FROM unnest($1::text[]) AS wanted,
       LATERAL (SELECT * FROM idempotency_keys WHERE key_hash = wanted COLLATE "C" OFFSET 0) AS key,
       LATERAL (SELECT outcome, number FROM journal WHERE stream = key.stream AND redriven_to IS NULL
         AND number > key.number - ${longestEntry} AND number <= key.number AND number + count > key.number
         ORDER BY position + 0 DESC LIMIT 1) AS latest
     WHERE created_at > now() - interval '${idempotencyKeyDays} days'`,
    [[...wanted]],
  );
  for (const { id, outcome, offset } of rows)
    append(keys, keyHashOf(id), { id, outcome: sliceOutcome(outcome, offset, 1) });
  return keys;
}

/** Also marks them as used, so that they are not cleared away before the journal refers to them. */
async function loadAttachments(sql: Sql, submissions: Submission[]): Promise<Map<string, StoredAttachment>> {
  const ids = submissions.flatMap(({ headers }) => attachmentIds(headers) ?? []);
  if (ids.length === 0) return new Map();
  const rows = await sql.query<StoredAttachment>(
    `UPDATE attachments SET used_at = now() WHERE id = ANY ($1) AND sha256 IS NOT NULL
     RETURNING id, size, sha256, uploader_id AS "uploaderId"`,
    [ids],
  );
  return new Map(rows.map((row) => [row.id, row]));
}
