import type { Sql } from '../../platform/database.js';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { Alliance, NewAlliance } from '../../sdk/protocol/api/alliances.js';
import { Force, PageOf, Paging } from '../../sdk/protocol/api/common.js';
import { listAlliances, loadAlliance, presentAlliance } from '../registry/alliance-listing.js';
import {
  dissolve,
  findAlliance,
  foundAlliance,
  inviteAlly,
  join,
  leave,
  type NamedAlliance,
} from '../registry/alliances.js';
import { notFound } from '../registry/names.js';
import { forbidden, requireOneOf } from '../registry/rights.js';
import type { AdminServices } from './services.js';

const path = '/v1/alliances/{name}';
const ending = { access: 'member', query: Force, responses: { 204: 'nothing' } } as const;

export function allianceRoutes({ registry, sql }: AdminServices): Route[] {
  const remove = (
    caller: Caller,
    name: string,
    memberName: string,
    force = false,
  ): Promise<{ status: 204 }> =>
    registry.change(async (change) => {
      const alliance = await findAlliance(change.manager, name);
      const member = await change.member(memberName);
      requireOneOf(caller, [member.id, alliance.leaderId], 'the member itself, the leader');
      await leave(change, alliance, member, { by: caller.name, force });
      return { status: 204 };
    });

  return [
    route(
      {
        method: 'post',
        path: '/v1/alliances',
        operationId: 'foundAlliance',
        summary: 'Found an alliance, lead it, and invite members',
        access: 'member',
        body: NewAlliance,
        responses: { 201: Alliance },
      },
      ({ caller, body }) =>
        registry.change(async (change) => {
          const alliance = await foundAlliance(change, await change.memberById(caller.id), body);
          for (const name of body.invite ?? []) await inviteAlly(change, alliance, await change.member(name));
          return { status: 201, body: await show(change.sql, alliance, caller) };
        }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/alliances',
        operationId: 'listAlliances',
        summary: 'List the alliances that the caller is in or is invited to; an administrator sees all',
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(Alliance) },
      },
      async ({ caller, query }) => ({
        status: 200,
        body: await loadPage(
          query,
          (after, take) => listAlliances(sql, caller, after, take),
          ({ id }) => id,
          (alliance) => presentAlliance(alliance, caller),
        ),
      }),
    ),
    route(
      {
        method: 'get',
        path,
        operationId: 'getAlliance',
        summary: 'Show an alliance and its allies',
        access: 'member',
        responses: { 200: Alliance },
      },
      async ({ caller, params }) => {
        const alliance = await findAlliance(registry.store.manager, params.name);
        return { status: 200, body: await show(sql, alliance, caller) };
      },
    ),
    route(
      {
        method: 'put',
        path: `${path}/allies/{member}`,
        operationId: 'inviteAlly',
        summary: 'Invite a member to an alliance (leader)',
        access: 'member',
        responses: { 200: Alliance },
      },
      ({ caller, params }) =>
        registry.change(async (change) => {
          const alliance = await findAlliance(change.manager, params.name);
          if (caller.id !== alliance.leaderId)
            throw forbidden(`Only the leader of ${alliance.name} may invite`);
          await inviteAlly(change, alliance, await change.member(params.member));
          return { status: 200, body: await show(change.sql, alliance, caller) };
        }),
    ),
    route(
      {
        method: 'post',
        path: `${path}/join`,
        operationId: 'joinAlliance',
        summary: 'Accept an invitation to an alliance',
        access: 'member',
        responses: { 200: Alliance },
      },
      ({ caller, params }) =>
        registry.change(async (change) => {
          const alliance = await findAlliance(change.manager, params.name);
          await join(change, alliance, await change.memberById(caller.id));
          return { status: 200, body: await show(change.sql, alliance, caller) };
        }),
    ),
    route(
      {
        ...ending,
        method: 'post',
        path: `${path}/leave`,
        operationId: 'leaveAlliance',
        summary: 'Leave an alliance, or decline its invitation',
      },
      ({ caller, params, query }) => remove(caller, params.name, caller.name, query.force),
    ),
    route(
      {
        ...ending,
        method: 'delete',
        path: `${path}/allies/{member}`,
        operationId: 'removeAlly',
        summary: 'Remove an ally, or withdraw an invitation (leader or administrator)',
      },
      ({ caller, params, query }) => remove(caller, params.name, params.member, query.force),
    ),
    route(
      {
        ...ending,
        method: 'delete',
        path,
        operationId: 'dissolveAlliance',
        summary: 'Dissolve an alliance (leader or administrator)',
      },
      ({ caller, params, query }) =>
        registry.change(async (change) => {
          const alliance = await findAlliance(change.manager, params.name);
          requireOneOf(caller, [alliance.leaderId], 'the leader');
          await dissolve(change, alliance, { by: caller.name, force: query.force ?? false });
          return { status: 204 };
        }),
    ),
  ];
}

async function show(sql: Sql, { memberId, name }: NamedAlliance, caller: Caller): Promise<Alliance> {
  const alliance = await loadAlliance(sql, memberId);
  if (!alliance) throw notFound('alliance', name);
  return presentAlliance(alliance, caller);
}
