import Type from 'typebox';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { Force, Input, PageOf, paging, Text } from '../../sdk/protocol/api/common.js';
import * as api from '../../sdk/protocol/api/members.js';
import { leaveAll } from '../registry/alliances.js';
import type { Member } from '../registry/entities.js';
import { register, unregister } from '../registry/members.js';
import { nameKey } from '../registry/names.js';
import type { Change } from '../registry/registry.js';
import { requireOneOf } from '../registry/rights.js';
import { setRole } from '../registry/roles.js';
import type { RegistryView } from '../registry/view.js';
import { hashIfGiven } from '../sessions/passwords.js';
import type { AdminServices } from './services.js';

export function presentMember(view: RegistryView, member: Member, caller?: Caller): api.Member {
  return {
    name: member.name,
    role: member.role === 'visitor' || member.role === 'system' ? 'user' : member.role,
    status: member.passwordHash || member.role === 'alliance' ? 'active' : 'invited',
    registeredAt: member.createdAt.toISOString(),
    quotas: caller?.isAdministrator || caller?.id === member.id ? view.quotasOf(member) : undefined,
  };
}

export function memberRoutes({ authenticator, registry, view }: AdminServices): Route[] {
  return [
    route(
      {
        method: 'post',
        path: '/v1/members',
        operationId: 'registerMember',
        summary: 'Register a member; with no password, the answer holds a one-time invitation',
        access: 'administrator',
        body: api.NewMember,
        responses: { 201: api.RegisteredMember },
      },
      async ({ caller, body }) => {
        const passwordHash = await hashIfGiven(body.password);
        const work = (change: Change): ReturnType<typeof register> =>
          register(change, body.name, passwordHash, body.role);
        const isPrivileged = body.role && body.role !== 'user';
        const { member, invitation } = await (isPrivileged
          ? authenticator.changeByPassword(caller, work)
          : registry.change(work));
        return { status: 201, body: { ...presentMember(view, member, caller), ...invitation } };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/members',
        operationId: 'listMembers',
        summary: 'List members, or search them by name',
        access: 'member',
        query: Input({ ...paging, search: Type.Optional(Text) }),
        responses: { 200: PageOf(api.Member) },
      },
      async ({ caller, query }) => {
        const part = nameKey(query.search ?? '');
        const matches = ({ key, role }: Member): boolean =>
          key.includes(part) && api.roles.some((listed) => listed === role);
        const load = (after: number, take: number): Promise<Member[]> =>
          view.listMembers(after, take, matches);
        const present = (member: Member): api.Member => presentMember(view, member, caller);
        return { status: 200, body: await loadPage(query, load, ({ id }) => id, present) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/members/{name}',
        operationId: 'getMember',
        summary: 'Show a member',
        access: 'member',
        responses: { 200: api.Member },
      },
      ({ caller, params }) => ({
        status: 200,
        body: presentMember(view, view.memberNamed(params.name), caller),
      }),
    ),
    route(
      {
        method: 'put',
        path: '/v1/members/{name}/role',
        operationId: 'changeRole',
        summary: 'Make a member a user, an administrator or an auditor',
        access: 'administrator',
        query: Force,
        body: api.RoleChange,
        responses: { 200: api.Member },
      },
      ({ caller, params, query: { force = false }, body }) =>
        authenticator.changeByPassword(caller, async (change) => {
          const member = await change.member(params.name);
          await setRole(change, member, body.role, { by: caller.name, force });
          return { status: 200, body: presentMember(view, member, caller) };
        }),
    ),
    route(
      {
        method: 'delete',
        path: '/v1/members/{name}',
        operationId: 'unregisterMember',
        summary: 'Unregister oneself or, as an administrator, any member that owns no channel',
        access: 'member',
        query: Force,
        responses: { 204: 'nothing' },
      },
      async ({ caller, params, query }) => {
        await registry.change(async (change) => {
          const member = await change.member(params.name);
          requireOneOf(caller, [member.id], 'the member itself');
          await unregister(change, member, query.force ?? false, caller.name);
          await leaveAll(change, member, query.force ?? false);
        });
        return { status: 204 };
      },
    ),
  ];
}
