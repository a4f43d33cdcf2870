import Type from 'typebox';
import type { EntityManager, SelectQueryBuilder } from 'typeorm';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { SubscriptionRequest } from '../../sdk/protocol/api/channels.js';
import { Force, Input, PageOf, paging, Reason } from '../../sdk/protocol/api/common.js';
import { RegistrationRequest } from '../../sdk/protocol/api/members.js';
import { DecidedRequest, Request, RequestStatus } from '../../sdk/protocol/api/requests.js';
import { Channels, Requests, type StoredRequest } from '../registry/entities.js';
import { notFound } from '../registry/names.js';
import { askForRight, askToRegister, closeRequest, decide, presentRequest } from '../registry/requests.js';
import { forbidden } from '../registry/rights.js';
import { hashIfGiven } from '../sessions/passwords.js';
import type { AdminServices } from './services.js';

export function requestRoutes({ registry, visitors }: AdminServices): Route[] {
  const decision = (verb: 'approve' | 'reject', status: 'approved' | 'rejected'): Route =>
    route(
      {
        method: 'post',
        path: `/v1/requests/{id}/${verb}`,
        operationId: `${verb}Request`,
        summary: `Decide that a request is ${status} (the channel's owner, or else an administrator)`,
        access: 'member',
        query: Force,
        body: Reason,
        responses: { 200: DecidedRequest },
      },
      ({ caller, params, query, body }) =>
        registry.change(async (change) => {
          const request = await findRequest(change.manager, caller, params.id);
          return { status: 200, body: await decide(change, caller, request, { status, ...body, ...query }) };
        }),
    );

  return [
    route(
      {
        method: 'post',
        path: '/v1/visitor/registrations',
        operationId: 'askToRegister',
        summary: 'Ask the administrator to be registered',
        access: 'anyone',
        body: RegistrationRequest,
        responses: { 202: Request },
      },
      async ({ body: { password, ...wish }, request }) => {
        await visitors.admit(request.ip);
        const passwordHash = await hashIfGiven(password);
        return {
          status: 202,
          body: await registry.change((change) => askToRegister(change, { ...wish, passwordHash })),
        };
      },
    ),
    route(
      {
        method: 'post',
        path: '/v1/channels/{channel}/requests',
        operationId: 'askForRight',
        summary: "Ask a channel's owner to be subscribed, upgraded or degraded",
        access: 'member',
        body: SubscriptionRequest,
        responses: { 202: Request },
      },
      ({ caller, params, body }) =>
        registry.change(async (change) => {
          const member = await change.memberById(caller.id);
          return {
            status: 202,
            body: await askForRight(change, member, await change.channel(params.channel), body),
          };
        }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/requests',
        operationId: 'listRequests',
        summary: 'List the requests that the caller made or decides; an administrator sees all',
        access: 'member',
        query: Input({ ...paging, status: Type.Optional(RequestStatus) }),
        responses: { 200: PageOf(Request) },
      },
      async ({ caller, query }) => {
        const requests = await visibleTo(registry.store.manager, caller);
        const load = (after: number, take: number): Promise<StoredRequest[]> => {
          requests.andWhere('id > :after', { after });
          if (query.status) requests.andWhere({ status: query.status });
          return requests.orderBy('id').limit(take).getMany();
        };
        return { status: 200, body: await loadPage(query, load, ({ id }) => id, presentRequest) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/requests/{id}',
        operationId: 'getRequest',
        summary: 'Show a request',
        access: 'member',
        responses: { 200: Request },
      },
      async ({ caller, params }) => {
        return {
          status: 200,
          body: presentRequest(await findRequest(registry.store.manager, caller, params.id)),
        };
      },
    ),
    route(
      {
        method: 'delete',
        path: '/v1/requests/{id}',
        operationId: 'withdrawRequest',
        summary: "Withdraw one's own request",
        access: 'member',
        responses: { 204: 'nothing' },
      },
      ({ caller, params }) =>
        registry.change(async (change) => {
          const request = await findRequest(change.manager, caller, params.id);
          if (request.requesterId !== caller.id)
            throw forbidden('Only the member who asked can withdraw a request');
          await closeRequest(change, request, 'withdrawn');
          return { status: 204 };
        }),
    ),
    decision('approve', 'approved'),
    decision('reject', 'rejected'),
  ];
}

async function visibleTo(manager: EntityManager, caller: Caller): Promise<SelectQueryBuilder<StoredRequest>> {
  const requests = manager.createQueryBuilder(Requests, 'request');
  if (caller.isAdministrator) return requests;
  // Given the ids rather than a subquery, PostgreSQL can use an index for either half.
  const owned = await manager.find(Channels, { where: { ownerId: caller.id }, select: { id: true } });
  const values = { caller: caller.id, owned: owned.map(({ id }) => id) };
  return requests.where('(requester_id = :caller OR channel_id = ANY (:owned))', values);
}

async function findRequest(manager: EntityManager, caller: Caller, id: string): Promise<StoredRequest> {
  const requests = await visibleTo(manager, caller);
  const request = /^\d{1,9}$/.test(id) && (await requests.andWhere({ id: Number(id) }).getOne());
  if (!request) throw notFound('request', id);
  return request;
}
