import { type Database, onlyRow, type Sql } from '../../../../platform/database.js';
import { headerWeight, sum } from '../../../../sdk/protocol/batch.js';
import type { Header } from '../../../../sdk/protocol/header.js';
import { RangeSet } from '../../../../sdk/protocol/ranges.js';
import { attachmentIds } from '../../../journal/entry.js';
import type { Expectation } from '../exchange.js';
import { isOwedSql } from '../kept/clearing.js';
import { sequenceLimits } from './limits.js';
import { isOver, lockSequence, type Party, type Sequence } from './sequence.js';

export interface Arrival {
  number: number;
  header: Header;
  body: Buffer;
  /** Beside the acknowledgement. */
  expects: Expectation;
  /** For a reply. */
  timeoutMs: number;
}

export interface Storing {
  /** As it is afterwards; undefined if the party has no such sequence. */
  sequence?: Sequence;
  /** Neither repeats nor beyond a limit. */
  stored: Set<Arrival>;
}

interface Load {
  messageBytes: number;
  replyBytes: number;
}

/** Stores those messages that are new and within the limits, in the commit that makes them acknowledged. */
export function storeArrivals(
  database: Database,
  party: Party,
  id: string,
  arrivals: Arrival[],
): Promise<Storing> {
  return database.transaction(async (sql) => {
    const [sequence, load] = await Promise.all([lockSequence(sql, party, id), loadOf(sql, party, arrivals)]);
    if (sequence?.state !== 'open' || isOver(sequence)) return { sequence, stored: new Set() };
    const received = new RangeSet(sequence.received);
    const stored = admit(arrivals, received, sequence.forwardedThrough + 1, load);
    await Promise.all([
      sql.query(
        `UPDATE sequences SET received = $2, ready_through = $3, waiting_bytes = waiting_bytes + $4, used_at = now()
         WHERE id = $1`,
        [id, JSON.stringify(received), received.firstMissingFrom(1) - 1, sum(stored.map(weightOf))],
        'update sequence',
      ),
      ...stored.map((arrival) => insert(sql, sequence, arrival)),
    ]);
    return { sequence: { ...sequence, received: received.toJSON() }, stored: new Set(stored) };
  });
}

/** The message that all others wait for is taken however many bytes they have, or they would wait for ever. */
function admit(arrivals: Arrival[], received: RangeSet, first: number, load: Load): Arrival[] {
  const { window, bytesPerMember } = sequenceLimits;
  const admitted: Arrival[] = [];
  let bytes = load.messageBytes;
  for (const arrival of arrivals.toSorted((a, b) => a.number - b.number)) {
    const { number, expects } = arrival;
    if (received.has(number) || number >= first + window) continue;
    if (number > first && bytes + weightOf(arrival) > bytesPerMember) continue;
    if (expects !== 'nothing' && load.replyBytes > bytesPerMember) continue;
    bytes += weightOf(arrival);
    received.add([number, number]);
    admitted.push(arrival);
  }
  return admitted;
}

function weightOf({ header, body }: Arrival): number {
  return headerWeight(header) + body.length;
}

async function loadOf(sql: Sql, { memberId }: Party, arrivals: Arrival[]): Promise<Load> {
  const rows = await sql.query<Load>(
    `SELECT coalesce(sum(waiting_bytes), 0)::bigint AS "messageBytes",
       (SELECT coalesce(sum(1024 + coalesce(length(body), 0)), 0) FROM kept_replies
         WHERE $2 AND member_id = $1 AND sequence_id IS NOT NULL
           AND (offered_number IS NOT NULL OR ${isOwedSql})) AS "replyBytes"
     FROM sequences WHERE member_id = $1`,
    [memberId, arrivals.some(({ expects }) => expects !== 'nothing')],
  );
  return onlyRow(rows);
}

function insert(sql: Sql, { id }: Sequence, arrival: Arrival): Promise<unknown> {
  const { number, expects, timeoutMs, header, body } = arrival;
  return sql.query(
    'INSERT INTO sequence_messages VALUES ($1, $2, $3, $4, $5, $6, $7, $8)',
    [
      id,
      number,
      expects,
      timeoutMs,
      JSON.stringify(header),
      body,
      weightOf(arrival),
      attachmentIds([header]),
    ],
    'store sequence message',
  );
}
