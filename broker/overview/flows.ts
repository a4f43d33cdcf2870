import type { Channel, Subscription } from '../../admin-service/registry/entities.js';
import type { RegistryView } from '../../admin-service/registry/view.js';
import type { Caller } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import type { Page } from '../../sdk/protocol/api/common.js';
import { type Flow, type FlowQuery, overviewLimits, type Parties } from '../../sdk/protocol/api/overview.js';
import type { Core } from '../core.js';
import { overseesSql, scopeOf } from './scope.js';

const takesPart = (member: string): string => `(${member}::integer IS NULL OR id = ANY (ARRAY(
  SELECT id FROM channels WHERE owner_id = ${member}
  UNION ALL SELECT channel_id FROM subscriptions WHERE member_id = ${member} AND ended_at IS NULL)))`;

/** Who may send to whom, channel by channel. */
export function listFlows(core: Core, caller: Caller, query: FlowQuery): Promise<Page<Flow>> {
  const { database, view } = core;
  const memberId = query.member === undefined ? null : view.memberNamed(query.member).id;
  const channelId = query.channel === undefined ? null : view.channelNamed(query.channel).id;
  const load = async (after: number, take: number): Promise<{ id: number }[]> => {
    const rows = await database.query<{ id: number }>(
      `SELECT id FROM channels WHERE kind = 'ordinary' AND ended_at IS NULL AND id > $4 AND ($3::integer IS NULL OR id = $3)
         AND ${takesPart('$1')} AND ${takesPart('$2')} AND (${overseesSql} OR coalesce($2, $1) IN ($1, owner_id))
       ORDER BY id LIMIT $5`,
      [scopeOf(caller), memberId, channelId, after, take],
    );
    await view.catchUp();
    return rows;
  };
  return loadPage(
    { limit: 25, ...query },
    load,
    ({ id }) => id,
    ({ id }) => present(core, view.channel(id), caller, memberId),
  );
}

/** Members' ids, in order. */
type Roles = Record<'senders' | 'readers', ReadonlySet<number>>;

function rolesIn(subscriptions: Subscription[]): Roles {
  const sorted = subscriptions.sort((one, other) => one.memberId - other.memberId);
  const idsUnless = (only: 'read' | 'write'): Set<number> =>
    new Set(sorted.filter(({ right }) => right !== only).map(({ memberId }) => memberId));
  return { senders: idsUnless('read'), readers: idsUnless('write') };
}

/** By a channel's list of readers, which the view replaces whenever any of its subscriptions changes. */
const knownRoles = new WeakMap<object, Roles>();

function allRolesOn(view: RegistryView, channelId: number): Roles {
  const key = view.readersOf(channelId);
  const roles = knownRoles.get(key) ?? rolesIn(view.subscriptionsOf(channelId));
  knownRoles.set(key, roles);
  return roles;
}

/** A subscriber learns only of itself and the owner. The member asked about comes first, so that it is never cut off. */
function present({ chains, view }: Core, channel: Channel, caller: Caller, firstId: number | null): Flow {
  const { id, name, ownerId, collecting } = channel;
  const isOverseen = caller.isAdministrator || ownerId === caller.id;
  const own = view.subscription(id, caller.id);
  const known = isOverseen ? allRolesOn(view, id) : rolesIn(own ? [own] : []);
  const parties = (ids: ReadonlySet<number>, alsoId?: number): Parties => {
    const added = alsoId === undefined || ids.has(alsoId) ? [] : [alsoId];
    const named = new Set(
      firstId !== null && (ids.has(firstId) || firstId === alsoId) ? [firstId, ...added] : added,
    );
    for (const memberId of ids) {
      if (named.size === overviewLimits.parties) break;
      named.add(memberId);
    }
    return {
      total: ids.size + added.length,
      members: [...named].map((memberId) => view.member(memberId).name),
    };
  };
  const senders = parties(known.senders, collecting ? undefined : ownerId);
  const readers = parties(known.readers);
  const enablements = isOverseen ? view.extensionsOn(id).map((enabled) => chains.enablement(enabled.id)) : [];
  const copies = enablements.flatMap(({ extension, flows, sources }) => [
    ...sources.map((source) => ({ from: source.name, to: name, extension: extension.name })),
    ...flows.map((target) => ({ from: name, to: target.name, extension: extension.name })),
  ]);
  return { channel: name, owner: view.member(ownerId).name, senders, readers, copies };
}
