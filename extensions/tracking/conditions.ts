import type { Sql } from '../../platform/database.js';
import type { Condition } from '../../sdk/protocol/api/tracking.js';
import type { Host } from '../built-in.js';

export interface StoredCondition extends Pick<
  Condition,
  'messageId' | 'correlationId' | 'label' | 'expect' | 'status'
> {
  id: number;
  /** The member who is told how it ends. */
  watcherId: number;
  channelId: number;
  /** Those who count, and how many of them are needed. They may be unknown until the message is published. */
  parties: number[] | null;
  needed: number | null;
  fulfilledBy: number[];
  deadline: Date;
  endedAt: Date | null;
}

export interface ConditionToOpen extends Omit<StoredCondition, 'id' | 'status' | 'fulfilledBy' | 'endedAt'> {
  stream: string;
  number: number;
  /** Without it, the condition is first reviewed, which finds what has happened to its message so far. */
  publishedAt?: Date;
}

export const conditionColumns = `
  id, watcher_id AS "watcherId", channel_id AS "channelId", message_id AS "messageId",
  correlation_id AS "correlationId", label, expect, parties, needed, fulfilled_by AS "fulfilledBy", deadline, status,
  ended_at AS "endedAt"`;

const creditedPerStatement = 5000;
const endedPerTransaction = 500;

/** How many of the parties are needed, unless the condition says. */
export function neededOf(expect: Condition['expect'], parties: number): number {
  return expect === 'reply' ? 1 : Math.max(1, parties);
}

export async function openConditions(sql: Sql, conditions: ConditionToOpen[]): Promise<{ id: number }[]> {
  if (conditions.length === 0) return [];
  return sql.query(
    `INSERT INTO tracking_conditions (watcher_id, channel_id, message_id, stream, number, correlation_id, label, expect,
       parties, needed, deadline, published_at, review_at)
     SELECT *, CASE WHEN "publishedAt" IS NULL THEN '-infinity'::timestamptz END
     FROM json_to_recordset($1) AS condition ("watcherId" integer, "channelId" integer, "messageId" text, stream text,
       number bigint, "correlationId" text, label text, expect text, parties integer[], needed integer,
       deadline timestamptz, "publishedAt" timestamptz)
     RETURNING id`,
    [JSON.stringify(conditions)],
  );
}

/** Counts members towards open conditions, once each. `credits` is a query that gives `id` and `member`. */
export async function credit(sql: Sql, credits: string, values: unknown[]): Promise<void> {
  const rows = await sql.query(
    `SELECT id, array_agg(DISTINCT member) AS members FROM (${credits}) AS credit GROUP BY id`,
    values,
  );
  // One reply may answer more conditions than a statement can change within its time limit.
  for (let start = 0; start < rows.length; start += creditedPerStatement) {
    await sql.query(
      `UPDATE tracking_conditions AS condition SET fulfilled_by = fulfilled_by || ARRAY(
         SELECT member FROM unnest(members) AS member WHERE member = ANY (parties) AND member <> ALL (fulfilled_by))
       FROM json_to_recordset($1) AS credited (id bigint, members integer[])
       WHERE condition.id = credited.id AND status = 'open' AND parties && members`,
      [JSON.stringify(rows.slice(start, start + creditedPerStatement))],
    );
  }
}

/**
 * Ends some of the conditions that are met, or that were not by `seenUntil`, before which all that happened has been
 * counted. The notices commit with the new status, so each is sent once. Returns whether there may be more.
 */
export async function conclude(host: Host, sql: Sql, seenUntil: Date): Promise<boolean> {
  const isMet = 'cardinality(fulfilled_by) >= needed';
  const ended = await sql.query<StoredCondition & { status: 'met' | 'overdue' }>(
    `WITH ended AS (
       UPDATE tracking_conditions
       SET status = CASE WHEN ${isMet} THEN 'met' ELSE 'overdue' END, ended_at = now(), review_at = NULL
       WHERE id = ANY (ARRAY(
         (SELECT id FROM tracking_conditions WHERE status = 'open' AND ${isMet} ORDER BY id LIMIT $2)
         UNION
         (SELECT id FROM tracking_conditions WHERE status = 'open' AND deadline <= $1 AND review_at IS NULL
          ORDER BY deadline LIMIT $2)))
       RETURNING ${conditionColumns})
     SELECT * FROM ended ORDER BY id`,
    [seenUntil, endedPerTransaction],
  );
  if (ended.length === 0) return false;
  await host.directory.catchUp();
  const postings = ended.map((condition) => ({
    to: { memberId: condition.watcherId },
    notice: {
      type: `quayside.tracking.${condition.status}` as const,
      body: presentCondition(host, condition),
    },
  }));
  await host.notify(sql, postings);
  return ended.length >= endedPerTransaction;
}

export function presentCondition({ directory }: Host, condition: StoredCondition): Condition {
  const { messageId, correlationId, label, expect, status } = condition;
  const nameOf = (id: number): string => directory.memberName(id);
  const fulfilled = new Set(condition.fulfilledBy);
  const parties = condition.parties ?? [];
  return {
    id: String(condition.id),
    messageId,
    channel: directory.channelName(condition.channelId),
    correlationId,
    label,
    expect,
    atLeast: condition.needed,
    deadline: condition.deadline.toISOString(),
    status,
    fulfilledBy: parties.filter((id) => fulfilled.has(id)).map(nameOf),
    missing: parties.filter((id) => !fulfilled.has(id)).map(nameOf),
    endedAt: condition.endedAt?.toISOString() ?? null,
  };
}
