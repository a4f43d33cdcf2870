/* How far a reader's filters have got with its queue. It is stored with the cursor, for those who are not at the counter. */
import type { Filtering } from '../../admin-service/registry/filters.js';
import type { Sql } from '../../platform/database.js';
import { pause } from '../../sdk/protocol/waiting.js';

export interface Screening extends Pick<Filtering, 'key' | 'gatesKey'> {
  /** Whatever was unsettled in this range has been judged by these gates. */
  first: number;
  last: number;
  /** The same end, for all of the rules. */
  through: number;
  /** The cursor, if screening cannot go on until that moves. */
  haltedAt?: number;
  /** When each party was last told of each kind of fault. */
  toldAt: Partial<Record<string, number>>;
}

export interface Lag {
  readerId: number;
  /** The last sequence that has been judged, and the channel's last. */
  judged: number;
  published: number;
}

const longestWaitMs = 3000;

/** What still holds of a screening under the present rules. `through` is the reader's cursor. */
export function screeningUnder(
  { key, gatesKey }: Filtering,
  before: Screening | null,
  through: number,
): Screening {
  if (before?.key === key) return before;
  const { first, last } = before?.gatesKey === gatesKey ? before : { first: through + 1, last: through };
  return { key, gatesKey, first, last, through, toldAt: {} };
}

/** Those of the readers whose filters have work to do, and could do it. */
export function lagsOf(sql: Sql, readers: { readerId: number; key: string }[]): Promise<Lag[]> {
  return sql.query(
    `SELECT "readerId", judged, head.last_sequence AS published
     FROM json_to_recordset($1) AS given ("readerId" integer, key text)
       JOIN readers ON id = "readerId" JOIN channel_heads AS head USING (channel_id),
       LATERAL (SELECT CASE WHEN screening->>'key' = key THEN screening END AS present) AS rules,
       LATERAL (SELECT greatest(settled_through, (present->>'through')::bigint) AS judged) AS lag
     WHERE judged < head.last_sequence AND ended_at IS NULL
       AND (present->>'haltedAt')::bigint IS DISTINCT FROM settled_through`,
    [JSON.stringify(readers.map(({ readerId, key }) => ({ readerId, key })))],
  );
}

/** Gives a reader's filters a moment to catch up, so that what they drop is not counted in its backlog. */
export async function awaitScreening(sql: Sql, readerId: number, key: string): Promise<void> {
  const deadline = performance.now() + longestWaitMs;
  let target: number | undefined;
  while (performance.now() < deadline) {
    const [lag] = await lagsOf(sql, [{ readerId, key }]);
    if (!lag || lag.judged >= (target ??= lag.published)) return;
    await pause(50);
  }
}
