import type { Caller } from '../../platform/http/route.js';
import type { AuditTrail } from '../../sdk/protocol/api/audit.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Host } from '../built-in.js';
import { trailName } from './events.js';

/** A channel's trail, for a caller who may look at it. */
export interface Opened {
  id: number;
  name: string;
  /** The caller's id, if it is the owner rather than an administrator. */
  ownerId: number | undefined;
}

/** Finds a trail by its channel's name or its own. It is for the owner, or the last one, and for administrators. */
export async function openTrail(
  { database, directory }: Host,
  caller: Caller,
  name: string,
): Promise<Opened> {
  const [, number] = /^~(\d{1,9})$/.exec(name) ?? [];
  const [channel] = await database.query<{ id: number; name: string; ownerId: number }>(
    'SELECT id, name, owner_id AS "ownerId" FROM channels WHERE id = $1',
    [number ?? directory.channel(name)?.id],
  );
  if (!channel) {
    const detail = `There is no channel ${JSON.stringify(name)}; /v1/audit/trails also lists those that were destroyed`;
    throw new QuaysideError('not_found', detail);
  }
  const isOwner = channel.ownerId === caller.id;
  if (!isOwner && !caller.isAdministrator)
    throw new QuaysideError('forbidden', 'Only the owner or an administrator may use the audit trail');
  return { id: channel.id, name: channel.name, ownerId: isOwner ? caller.id : undefined };
}

export type TrailRow = Omit<AuditTrail, 'trail'> & { id: number };

export function listTrails(
  { database }: Host,
  caller: Caller,
  after: number,
  take: number,
): Promise<TrailRow[]> {
  return database.query(
    `SELECT id, name AS channel, ended_at IS NOT NULL AS destroyed, last_position AS records, hold
     FROM audit_trails JOIN channels USING (id) WHERE id > $1 AND ($2 OR owner_id = $3) ORDER BY id LIMIT $4`,
    [after, caller.isAdministrator, caller.id, take],
  );
}

export function presentTrail({ id, ...trail }: TrailRow): AuditTrail {
  return { trail: trailName(id), ...trail };
}
