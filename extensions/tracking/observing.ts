/*
 * The message path stores how far each reader has got, but not when it got there. So the cursors of readers that have
 * tracked messages to settle are compared with how they were last seen, and the difference is dated.
 */
import type { Sql } from '../../platform/database.js';
import { type Range, RangeSet } from '../../sdk/protocol/ranges.js';
import type { Host } from '../built-in.js';
import { acknowledge, type Settlement } from './acknowledgements.js';
import type { Progress, Reader, ReaderRange, Traced } from './journal-port.js';

interface Cursor {
  readerId: number;
  channelId: number;
  memberId: number;
  awaitedThrough: number;
  handedThrough: number;
  settled: Range[];
}

type Kind = 'handed' | 'settled';

const perTransaction = { cursors: 200, messages: 20_000 };

export async function watchReaders(sql: Sql, readers: Reader[]): Promise<void> {
  await sql.query(
    `INSERT INTO tracking_cursors (reader_id, channel_id, member_id, awaited_through, handed_through, settled)
     SELECT "readerId", "channelId", "memberId", sequences[2], sequences[1] - 1,
       json_build_array(json_build_array(0, sequences[1] - 1))
     FROM json_to_recordset($1) AS reader ("readerId" integer, "channelId" integer, "memberId" integer, sequences bigint[])
     ON CONFLICT (reader_id) DO UPDATE
       SET awaited_through = greatest(excluded.awaited_through, tracking_cursors.awaited_through)`,
    [JSON.stringify(readers)],
  );
}

/** Looks at some readers after the given one. Returns the reader to go on after, unless it has seen the last. */
export async function observe(host: Host, sql: Sql, afterReader: number): Promise<number | undefined> {
  const cursors = await sql.query<Cursor>(
    `SELECT reader_id AS "readerId", channel_id AS "channelId", member_id AS "memberId",
       awaited_through AS "awaitedThrough", handed_through AS "handedThrough", settled
     FROM tracking_cursors WHERE reader_id > $1 ORDER BY reader_id LIMIT $2`,
    [afterReader, perTransaction.cursors],
  );
  if (cursors.length === 0) return undefined;
  const present = await host.journal.progressOf(
    sql,
    cursors.map(({ readerId }) => readerId),
  );
  const byReader = new Map(present.map((progress) => [progress.readerId, progress]));
  const changes = new Changes();
  const unfinished = cursors.find((cursor) => !changes.add(cursor, byReader.get(cursor.readerId)));
  await changes.store(sql);
  await acknowledge(host, sql, changes.settlements);
  return unfinished ? unfinished.readerId - 1 : cursors[perTransaction.cursors - 1]?.readerId;
}

/** When each recipient was seen to have been handed a message, and to have settled it. */
export function sightingsOf(
  sql: Sql,
  { recipients }: Traced,
): Promise<{ readerId: number; kind: Kind; at: Date }[]> {
  return sql.query(
    `SELECT "readerId", kind, at
     FROM json_to_recordset($1) AS recipient ("readerId" integer, sequence bigint), unnest('{handed,settled}'::text[]) AS kind,
       LATERAL (SELECT first, at FROM tracking_sightings AS sighting
         WHERE reader_id = "readerId" AND sighting.kind = kind.kind AND last >= sequence ORDER BY last LIMIT 1) AS next
     WHERE first <= sequence ORDER BY kind, "readerId"`,
    [JSON.stringify(recipients)],
  );
}

/** How cursors have moved since they were last seen. */
class Changes {
  readonly settlements: Settlement[] = [];
  private readonly sightings: (ReaderRange & { kind: Kind })[] = [];
  private readonly moved: Cursor[] = [];
  private readonly finished: number[] = [];
  private room = perTransaction.messages;

  /** Returns false if there was no room for all of the change. */
  add(cursor: Cursor, progress: Progress | undefined): boolean {
    if (!progress) throw new Error(`There is no reader ${cursor.readerId}`);
    const { readerId, channelId, memberId, awaitedThrough } = cursor;
    const earlier = this.sightings.length;
    const handedThrough = Math.max(cursor.handedThrough, Math.min(progress.handedThrough, awaitedThrough));
    this.sight(readerId, 'handed', [cursor.handedThrough + 1, handedThrough]);

    const seen = new RangeSet(cursor.settled);
    const fresh = progress.settled.flatMap(([first, last]) =>
      seen.missing([first, Math.min(last, awaitedThrough)]),
    );
    for (const [first, end] of fresh) {
      if (this.room === 0) break;
      const last = Math.min(end, first + this.room - 1);
      this.room -= last - first + 1;
      seen.add([first, last]);
      this.sight(readerId, 'settled', [first, last]);
      this.settlements.push({ readerId, channelId, memberId, first, last });
    }

    if (seen.through >= awaitedThrough || (progress.hasEnded && this.room > 0)) {
      for (const discarded of seen.missing([1, awaitedThrough])) this.sight(readerId, 'settled', discarded);
      this.finished.push(readerId);
    } else if (this.sightings.length > earlier)
      this.moved.push({ ...cursor, handedThrough, settled: seen.toJSON() });
    return this.room > 0;
  }

  async store(sql: Sql): Promise<void> {
    if (this.sightings.length === 0 && this.finished.length === 0) return;
    await sql.query(
      `WITH moved AS (
         UPDATE tracking_cursors SET handed_through = "handedThrough", settled = moved.settled
         FROM json_to_recordset($2) AS moved ("readerId" integer, "handedThrough" bigint, settled json)
         WHERE reader_id = "readerId"),
       finished AS (DELETE FROM tracking_cursors WHERE reader_id = ANY ($3))
       INSERT INTO tracking_sightings (reader_id, kind, first, last, at)
       SELECT *, statement_timestamp()
       FROM json_to_recordset($1) AS sighting ("readerId" integer, kind text, first bigint, last bigint)
       ON CONFLICT DO NOTHING`,
      [JSON.stringify(this.sightings), JSON.stringify(this.moved), this.finished],
    );
  }

  private sight(readerId: number, kind: Kind, [first, last]: Range): void {
    if (first <= last) this.sightings.push({ readerId, kind, first, last });
  }
}
