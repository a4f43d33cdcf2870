import { route, type Route } from '../../platform/http/route.js';
import * as api from '../../sdk/protocol/api/members.js';
import { Members, RegistryStates } from '../registry/entities.js';
import type { AdminServices } from './services.js';

export function policyRoutes({ registry, view }: AdminServices): Route[] {
  return [
    route(
      {
        method: 'get',
        path: '/v1/policy',
        operationId: 'getPolicy',
        summary: 'Show the rules and quotas that apply to all members',
        access: 'member',
        responses: { 200: api.Policy },
      },
      () => ({ status: 200, body: view.state.policy }),
    ),
    route(
      {
        method: 'put',
        path: '/v1/policy',
        operationId: 'changePolicy',
        summary: 'Change the rules and quotas that apply to all members',
        access: 'administrator',
        body: api.PolicyChange,
        responses: { 200: api.Policy },
      },
      ({ body }) =>
        registry.change(async (change) => {
          const policy = { ...change.policy, ...body, quotas: { ...change.policy.quotas, ...body.quotas } };
          await change.manager.update(RegistryStates, 1, { policy });
          return { status: 200, body: policy };
        }),
    ),
    route(
      {
        method: 'put',
        path: '/v1/members/{name}/quotas',
        operationId: 'changeQuotas',
        summary: "Give one member quotas other than the policy's",
        access: 'administrator',
        body: api.QuotaChange,
        responses: { 200: api.Quotas },
      },
      ({ params, body }) =>
        registry.change(async (change) => {
          const member = await change.memberOrAlliance(params.name);
          const given = Object.entries({ ...member.quotas, ...body }).filter(([, quota]) => quota !== null);
          await change.update(Members, member, { quotas: Object.fromEntries(given) });
          return { status: 200, body: view.quotasOf(member) };
        }),
    ),
  ];
}
