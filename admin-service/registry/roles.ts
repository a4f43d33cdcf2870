import { In, IsNull, Not } from 'typeorm';
import type { Role } from '../../sdk/protocol/api/members.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { handOver } from './channels.js';
import { Channels, type Member, Members } from './entities.js';
import type { Change } from './registry.js';
import { forbidden } from './rights.js';

interface Order {
  by: string;
  force: boolean;
}

export async function setRole(change: Change, member: Member, role: Role, order: Order): Promise<void> {
  if (member.role === role) return;
  await stepDown(change, member, order);
  if (role === 'auditor') await requireUninvolved(change, member);
  await change.update(Members, member, { role });
  const notice = { type: 'quayside.member.role-changed', body: { role, by: order.by } } as const;
  await change.traffic.notify(change.sql, { memberId: member.id }, notice);
}

/** An administrator leaves only if another can log in, and the oldest of those gets its pre-defined channels. */
export async function stepDown(change: Change, member: Member, order: Order): Promise<void> {
  if (member.role !== 'administrator') return;
  const heir = await change.manager.findOne(Members, {
    where: { id: Not(member.id), role: 'administrator', passwordHash: Not(IsNull()), endedAt: IsNull() },
    order: { id: 'ASC' },
  });
  if (!heir)
    throw forbidden(`${member.name} is the last administrator with a password; appoint another first`);
  const predefined = { ownerId: member.id, kind: In(['administration', 'visitor']) };
  for (const channel of await change.manager.findBy(Channels, predefined))
    await handOver(change, channel, heir, order);
}

async function requireUninvolved({ sql }: Change, member: Member): Promise<void> {
  const ties = await sql.query<{ name: string }>(
    `SELECT name FROM channels WHERE kind = 'ordinary' AND ended_at IS NULL
       AND (owner_id = $1 OR deputy_ids @> to_jsonb($1::integer)
         OR id IN (SELECT channel_id FROM subscriptions WHERE member_id = $1 AND ended_at IS NULL))
     UNION ALL SELECT name FROM allies JOIN members ON members.id = alliance_id WHERE member_id = $1
     LIMIT 10`,
    [member.id],
  );
  if (ties.length === 0) return;
  const names = ties.map(({ name }) => name).join(', ');
  const detail = `An auditor has no part in any channel or alliance, but ${member.name} has one in ${names}`;
  throw new QuaysideError('conflict', detail);
}
