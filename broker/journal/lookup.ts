import type { Sql } from '../../platform/database.js';
import { headerAt } from '../../sdk/protocol/batch.js';
import type { Header } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { type Entry, entryColumns, selectEntries, sequenceOf } from './entry.js';
import { keyHashOf, parseId } from './identity.js';

/** Consecutive numbers of one stream. */
export interface Span {
  stream: string;
  number: number;
  count: number;
}

/** No entry is longer than a batch, which bounds how far back an index scan must start. */
export const longestEntry = limits.batchMessages;

/**
 * Whether a row of `journal` is of the channel of `readers`, and has a sequence beyond `through`. It first finds the
 * entry at that place, since to start `longestEntry` earlier would read a thousand where each has one message.
 */
export function isBeyondSql(through: string): string {
  return `journal.channel_id = readers.channel_id AND journal.sequence + journal.count - 1 > ${through}
    AND journal.sequence >= coalesce((SELECT sequence FROM journal WHERE channel_id = readers.channel_id
      AND sequence <= ${through} + 1 ORDER BY sequence DESC LIMIT 1), 0)`;
}

/** Every entry about any message in the spans, oldest first. */
export function entriesAbout(sql: Sql, spans: Span[]): Promise<Entry[]> {
  if (spans.length === 0) return Promise.resolve([]);
  return selectEntries(
    sql,
    `SELECT DISTINCT ON (position) ${entryColumns}
     FROM json_to_recordset($1) AS span (stream text COLLATE "C", number bigint, count integer),
       LATERAL (SELECT * FROM journal WHERE stream = span.stream
         AND number > span.number - ${longestEntry} AND number < span.number + span.count
         AND number + count > span.number OFFSET 0) AS journal
     ORDER BY position`,
    [JSON.stringify(spans.map(({ stream, number, count }) => ({ stream, number, count })))],
  );
}

/** The entry that says where a message stands. A redrive concerns one reader only, and so does not count. */
export function latestAbout(entries: Entry[], stream: string, number: number): Entry | undefined {
  return entries.findLast((entry) => {
    const covers =
      entry.stream === stream && number >= entry.number && number < entry.number + entry.headers.length;
    return covers && entry.redrivenTo === undefined;
  });
}

/** Splits a span into the runs that one entry speaks for; `entry` is undefined where none does. */
export function runsOf(entries: Entry[], span: Span): { entry?: Entry; number: number; count: number }[] {
  const runs: ReturnType<typeof runsOf> = [];
  for (let number = span.number; number < span.number + span.count; number++) {
    const entry = latestAbout(entries, span.stream, number);
    const run = runs.at(-1);
    if (run && run.entry === entry) run.count++;
    else runs.push({ entry, number, count: 1 });
  }
  return runs;
}

/** One message in the journal. */
export interface Found {
  entry: Entry;
  /** The message's place in `entry`. */
  index: number;
  /** Each time that it was redriven, oldest first. */
  redrives: Copy[];
  /** Each time that a reader had it again from the history, which says nothing about its delivery. */
  replays: Copy[];
}

/** A message that was published again, to one reader and under a new sequence. */
interface Copy {
  readerId: number;
  sequence: number;
}

/** What becomes of a replayed copy is its reader's affair, and none of the sender's. */
export function isReplay(header: Header): boolean {
  return header.marks?.replayOf !== undefined;
}

/** The same, for a row of the journal. */
export function isReplaySql(row: string): string {
  return `(${row}.redriven_to IS NOT NULL AND ${row}.headers #> '{0,marks,replayOf}' IS NOT NULL)`;
}

export async function findMessage(sql: Sql, id: string): Promise<Found | undefined> {
  const parsed = parseId(id);
  const [place] =
    parsed === 'keyed'
      ? await sql.query<Omit<Span, 'count'>>(
          'SELECT stream, number FROM idempotency_keys WHERE key_hash = $1 AND message_id = $2',
          [keyHashOf(id), id],
        )
      : [parsed];
  if (!place) return undefined;
  const entries = await entriesAbout(sql, [{ ...place, count: 1 }]);
  const entry = latestAbout(entries, place.stream, place.number);
  // One that a transaction has committed is `queued` until it has its number.
  if (!entry || entry.status === 'repeat' || entry.outcome.status === 'queued') return undefined;
  const found: Found = { entry, index: place.number - entry.number, redrives: [], replays: [] };
  for (const again of entries) {
    const first = sequenceOf(again);
    if (again.redrivenTo === undefined || first === undefined) continue;
    const index = place.number - again.number;
    const copies = isReplay(headerAt(again, index)) ? found.replays : found.redrives;
    copies.push({ readerId: again.redrivenTo, sequence: first + index });
  }
  return found;
}

/** The entries that gave out any of a channel's sequences in a range, in order. */
export function entriesNumbering(sql: Sql, channelId: number, [first, last]: Range): Promise<Entry[]> {
  return selectEntries(
    sql,
    `SELECT ${entryColumns} FROM journal
     WHERE channel_id = $1 AND sequence > $2::bigint - ${longestEntry} AND sequence <= $3 AND sequence + count > $2
     ORDER BY sequence`,
    [channelId, first, last],
  );
}
