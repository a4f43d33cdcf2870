import { overviewLimits } from '../../sdk/protocol/api/overview.js';
import { isFromMemberSql } from '../delivery/backlog.js';

export const stepMs = 1000 * overviewLimits.stepSeconds;

export interface Verdicts {
  step: number;
  published: number;
  held: number;
  rejected: number;
}

const sum = (status: string): string =>
  `coalesce(sum(count) FILTER (WHERE status = '${status}'), 0) AS ${status}`;

/** Selects the `Verdicts` of the journal's entries that meet a condition. */
export const verdictsSql = (condition: string): string => `
  SELECT floor(date_part('epoch', recorded_at) * 1000 / ${stepMs})::bigint AS step,
    ${sum('published')}, ${sum('held')}, ${sum('rejected')}
  FROM journal WHERE ${condition} AND ${isFromMemberSql} AND redriven_to IS NULL
    AND (status <> 'held' OR outcome->>'status' <> 'queued')
  GROUP BY 1`;
