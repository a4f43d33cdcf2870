import { route, type Route } from '../../../platform/http/route.js';
import { PageOf } from '../../../sdk/protocol/api/common.js';
import * as api from '../../../sdk/protocol/api/overview.js';
import { readAttention } from '../../overview/attention.js';
import { listFlows } from '../../overview/flows.js';
import { readRates } from '../../overview/rates.js';
import { findMessages } from '../../overview/search.js';
import type { DoorServices } from '../services.js';

const reading = { method: 'get', access: 'member' } as const;

/** Views across channels. They hold metadata only, and only of what concerns the caller. */
export function overviewRoutes(services: DoorServices): Route[] {
  return [
    route(
      {
        ...reading,
        path: '/v1/overview/attention',
        operationId: 'getAttention',
        summary: "Show what waits on one's channels and subscriptions; an administrator sees all",
        responses: { 200: api.Attention },
      },
      async ({ caller }) => ({ status: 200, body: await readAttention(services, caller) }),
    ),
    route(
      {
        ...reading,
        path: '/v1/overview/rates',
        operationId: 'getRates',
        summary: "Count recent verdicts on one's own messages and channels; an administrator sees all",
        query: api.RatesQuery,
        responses: { 200: api.Rates },
      },
      async ({ caller, query }) => ({
        status: 200,
        body: await readRates(services, caller, query.seconds ?? 600),
      }),
    ),
    route(
      {
        ...reading,
        path: '/v1/overview/flows',
        operationId: 'listFlows',
        summary:
          'List who may send to whom on the channels that one takes part in; an administrator sees all',
        query: api.FlowQuery,
        responses: { 200: PageOf(api.Flow) },
      },
      async ({ caller, query }) => ({ status: 200, body: await listFlows(services, caller, query) }),
    ),
    route(
      {
        ...reading,
        path: '/v1/messages',
        operationId: 'findMessages',
        summary: 'Find messages on any channel, newest first, of those that the caller may know of',
        query: api.MessageQuery,
        responses: { 200: api.FoundMessages },
      },
      async ({ caller, query }) => ({ status: 200, body: await findMessages(services, caller, query) }),
    ),
  ];
}
