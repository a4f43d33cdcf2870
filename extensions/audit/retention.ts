import { onlyRow, type Sql } from '../../platform/database.js';
import type { Caller } from '../../platform/http/route.js';
import type { LegalHold } from '../../sdk/protocol/api/audit.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Intervention } from './events.js';
import { defaults } from './settings.js';
import type { Head, Trails } from './trails.js';

/** Erases the bodies that have reached their age. Where audit has been disabled, its last setting holds. */
export async function eraseAged(trails: Trails, signal?: AbortSignal): Promise<void> {
  // Fixed, or a busy channel would never be done with, and would get a record of erasure for every few messages.
  const now = new Date();
  while (!signal?.aborted) {
    const due = await trails.database.query<{ id: number; seconds: number }>(
      `SELECT id, seconds FROM audit_trails AS trail JOIN (
         SELECT DISTINCT ON (channel_id) channel_id AS id, coalesce((settings->>'keepSeconds')::bigint, $1) AS seconds
         FROM enabled_extensions WHERE name = 'audit' ORDER BY channel_id, enabled_extensions.id DESC) AS terms USING (id)
       WHERE hold IS NULL AND (SELECT at FROM audit_records WHERE trail_id = trail.id AND position = aged_through + 1)
         < $2::timestamptz - seconds * interval '1 s'`,
      [defaults.keepSeconds, now],
    );
    if (due.length === 0) return;
    for (const { id, seconds } of due) {
      await trails.intervene(id, async (sql, head) =>
        head.hold ? undefined : eraseOldest(sql, head, seconds, now),
      );
    }
  }
}

async function eraseOldest(
  sql: Sql,
  head: Head,
  seconds: number,
  now: Date,
): Promise<Intervention | undefined> {
  const rows = await sql.query<{ through: number; hadBodies: boolean }>(
    `WITH oldest AS (
       SELECT position, at, event_id, sum(length(bodies)) OVER (ORDER BY position) - length(bodies) AS before
       FROM audit_records LEFT JOIN audit_contents USING (event_id)
       WHERE trail_id = $1 AND position BETWEEN $2::bigint + 1 AND $2 + 10000),
     aged AS (
       SELECT * FROM oldest WHERE at < $5::timestamptz - $3 * interval '1 s'
         AND position < ALL (SELECT position FROM oldest WHERE before > ${64 * MiB})),
     erased AS (
       UPDATE audit_contents SET bodies = NULL, reason = NULL, last_erasure = $4
       WHERE event_id = ANY (ARRAY(SELECT event_id FROM aged)) AND bodies IS NOT NULL RETURNING 1)
     UPDATE audit_trails SET aged_through = coalesce((SELECT max(position) FROM aged), $2) WHERE id = $1
     RETURNING aged_through AS through, EXISTS (SELECT FROM erased) AS "hadBodies"`,
    [head.id, head.agedThrough, seconds, head.position + 1, now],
  );
  const { through, hadBodies } = onlyRow(rows);
  const reason = `The bodies up to record ${through} were older than ${seconds} s`;
  return hadBodies ? { kind: 'aged', through, reason } : undefined;
}

export async function placeHold(
  trails: Trails,
  trailId: number,
  caller: Caller,
  reason: string,
): Promise<LegalHold> {
  const hold = {
    by: caller.name,
    byAdministrator: caller.isAdministrator,
    reason,
    since: new Date().toISOString(),
  };
  await trails.intervene(trailId, async (sql, head) => {
    await replaceHold(sql, head, caller, hold);
    return { kind: 'legal-hold-placed', by: caller.name, reason };
  });
  return hold;
}

export function liftHold(trails: Trails, trailId: number, caller: Caller): Promise<void> {
  return trails.intervene(trailId, async (sql, head) => {
    if (!head.hold) throw new QuaysideError('not_found', 'There is no legal hold on this trail');
    await replaceHold(sql, head, caller, null);
    return { kind: 'legal-hold-lifted', by: caller.name };
  });
}

async function replaceHold(sql: Sql, head: Head, caller: Caller, hold: LegalHold | null): Promise<void> {
  if (head.hold?.byAdministrator && !caller.isAdministrator) {
    throw new QuaysideError(
      'forbidden',
      'An administrator placed the legal hold, and only one can change it',
    );
  }
  await sql.query('UPDATE audit_trails SET hold = $2 WHERE id = $1', [head.id, hold]);
}
