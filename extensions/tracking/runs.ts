import type { Sql } from '../../platform/database.js';
import type { ConditionRule, TrackingSettings } from '../../sdk/protocol/api/tracking.js';
import type { Header } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Enabled, Host, Recorded } from '../built-in.js';
import type { Span } from './journal-port.js';

/** One verdict on a run of one sender's messages. */
export interface Run extends Span {
  position: number;
  channelId: number;
  senderId: number;
  status: Exclude<Recorded['status'], 'repeat'>;
  sequence: number | null;
  redrivenTo: number | null;
  by: string | null;
  reason: string | null;
  isFirst: boolean;
  /** With `rules`, what the settings meant for these messages when they were published. */
  receipts: 'all' | 'asked' | null;
  rules: ConditionRule[] | null;
  at: Date;
}

export type RunWithHeaders = Run & { headers: Header[] };
export type Published<Kind extends Run> = Kind & { sequence: number };

type NewRun = Span & Partial<Omit<Run, 'status'>> & Pick<Recorded, 'status'>;

/** No run is longer, which bounds how far back an index scan must start. */
export const longestRun = limits.batchMessages;

export const runColumns = `
  run.position, run.channel_id AS "channelId", run.sender_id AS "senderId", run.stream, run.number, run.count,
  run.status, run.sequence, run.redriven_to AS "redrivenTo", run.decided_by AS "by", run.reason,
  run.is_first AS "isFirst", run.receipts, run.rules, run.at`;

/** All that tracking does on the send path. */
export function recordVerdicts(
  sql: Sql,
  verdicts: Recorded[],
  { settings }: Enabled<TrackingSettings>,
): Promise<void> {
  const runs = verdicts
    .filter(({ status, headers }) => status !== 'repeat' && headers[0]?.marks?.replayOf === undefined)
    .map(
      ({
        channelId,
        senderId,
        stream,
        number,
        headers,
        status,
        sequence,
        redrivenTo,
        by,
        reason,
        received,
      }) => ({
        ...{ channelId, senderId, stream, number, count: headers.length, status, redrivenTo, by, reason },
        isFirst: received !== undefined,
        ...(status === 'published' && { sequence, ...dutiesFor(headers, settings) }),
      }),
    );
  return insertRuns(sql, runs);
}

export async function insertRuns(sql: Sql, runs: NewRun[]): Promise<void> {
  if (runs.length === 0) return;
  await sql.query(
    `INSERT INTO tracking_runs (channel_id, sender_id, stream, number, count, status, sequence, redriven_to,
       decided_by, reason, is_first, receipts, rules, at)
     SELECT "channelId", "senderId", stream, number, count, status, sequence, "redrivenTo",
       "by", reason, "isFirst", receipts, rules, coalesce(at, now())
     FROM json_to_recordset($1) AS run ("channelId" integer, "senderId" integer, stream text, number bigint,
       count integer, status text, sequence bigint, "redrivenTo" integer, "by" text, reason text,
       "isFirst" boolean, receipts text, rules json, at timestamptz)`,
    [JSON.stringify(runs)],
    'tracking runs',
  );
}

/** Every verdict on one message, oldest first. */
export function runsAbout(sql: Sql, { stream, number }: Span): Promise<Run[]> {
  return sql.query(
    `SELECT ${runColumns} FROM tracking_runs AS run
     WHERE stream = $1 AND number <= $2 AND number > $2::bigint - ${longestRun} AND number + count > $2
     ORDER BY position`,
    [stream, number],
  );
}

export async function withHeaders<Kind extends Span>(
  { journal }: Host,
  sql: Sql,
  spans: Kind[],
): Promise<(Kind & { headers: Header[] })[]> {
  const headers = spans.length > 0 ? await journal.headersOf(sql, spans) : [];
  return spans.map((span, index) => ({ ...span, headers: headers[index] ?? [] }));
}

/** A redrive does not count, as it concerns one reader only. */
export function isPublication<Kind extends Run>(run: Kind): run is Published<Kind> {
  return run.sequence !== null && run.redrivenTo === null;
}

export function asksForReceipt({ headers }: Header): boolean {
  return headers?.receipt === 'true';
}

export function matches(rule: ConditionRule, header: Header): boolean {
  return rule.type === undefined || rule.type === header.type;
}

function dutiesFor(
  headers: Header[],
  { receipts, conditions = [] }: TrackingSettings,
): Pick<Run, 'receipts' | 'rules'> {
  const rules = conditions.filter((rule) => headers.some((header) => matches(rule, header)));
  const asked = headers.some(asksForReceipt) ? 'asked' : null;
  return { receipts: receipts ? 'all' : asked, rules: rules.length > 0 ? rules : null };
}
