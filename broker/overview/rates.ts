import type { Caller } from '../../platform/http/route.js';
import { overviewLimits, type Rates } from '../../sdk/protocol/api/overview.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Core } from '../core.js';
import { disorderMs, journalEnd, positionAt } from './journal-time.js';
import { scopeOf } from './scope.js';

const stepMs = 1000 * overviewLimits.stepSeconds;
const mostEntries = 200_000;

/** Of the caller's own messages and those on its channels. The journal has them, so every gateway says the same. */
export async function readRates({ database, view }: Core, caller: Caller, seconds: number): Promise<Rates> {
  const { end, now } = await journalEnd(database);
  const last = Math.floor(now.getTime() / stepMs);
  let first = last - Math.ceil((1000 * seconds) / stepMs);
  let from = await positionAt(database, first * stepMs - disorderMs);
  if (end - from > mostEntries) {
    from = end - mostEntries;
    const [oldest] = await database.query<{ at: Date }>(
      'SELECT recorded_at AS at FROM journal WHERE position >= $1 ORDER BY position LIMIT 1',
      [from],
    );
    first = Math.max(first, Math.ceil((oldest?.at ?? now).getTime() / stepMs));
  }
  const sum = (status: string): string =>
    `coalesce(sum(count) FILTER (WHERE status = '${status}'), 0) AS ${status}`;
  const rows = await database.query<{ step: number; published: number; held: number; rejected: number }>(
    `SELECT floor(extract(epoch FROM recorded_at) * 1000 / ${stepMs})::bigint AS step,
       ${sum('published')}, ${sum('held')}, ${sum('rejected')}
     FROM journal WHERE position >= $2 AND position < $3 AND sender_id <> $4 AND redriven_to IS NULL
       AND (status <> 'held' OR outcome->>'status' <> 'queued')
       AND ($1::integer IS NULL OR sender_id = $1 OR channel_id IN (SELECT id FROM channels WHERE owner_id = $1))
     GROUP BY 1`,
    [scopeOf(caller), from, end, view.findMember(noticeSender)?.id],
  );
  const byStep = new Map(rows.map((row) => [row.step, row]));
  const steps = Array.from({ length: last - first }, (_, index) => {
    const { published = 0, held = 0, rejected = 0 } = byStep.get(first + index) ?? {};
    return { at: new Date((first + index + 1) * stepMs).toISOString(), published, held, rejected };
  });
  return { steps };
}
