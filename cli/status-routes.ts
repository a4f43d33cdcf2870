import Type from 'typebox';
import type { Core } from '../broker/core.js';
import { diagnose } from '../broker/monitoring/diagnosis.js';
import { readMetrics } from '../broker/monitoring/scrape.js';
import { describeApi } from '../platform/http/openapi.js';
import { route, type Route } from '../platform/http/route.js';
import { Diagnosis } from '../sdk/protocol/api/diagnosis.js';
import { unavailable } from '../sdk/protocol/errors.js';

const Status = Type.Object({ status: Type.String() });
const open = { method: 'get', access: 'anyone' } as const;

/** The routes that tell of the gateway itself, followed by the given ones. */
export function withStatusRoutes(core: Core, stopping: AbortSignal, others: Route[]): Route[] {
  const { database, presence, rabbit } = core;
  const routes: Route[] = [
    ...others,
    route(
      {
        ...open,
        path: '/healthz',
        operationId: 'health',
        summary: 'Whether the process runs',
        responses: { 200: Status },
      },
      () => ({
        status: 200,
        body: { status: 'alive' },
      }),
    ),
    route(
      {
        ...open,
        path: '/readyz',
        operationId: 'readiness',
        summary: 'Whether messages can flow; 503 with the cause if not',
        responses: { 200: Status },
      },
      async () => {
        if (stopping.aborted) throw unavailable('The gateway is stopping');
        presence.requireFresh();
        await rabbit.check();
        return { status: 200, body: { status: 'ready' } };
      },
    ),
    route(
      {
        method: 'get',
        path: '/metrics',
        operationId: 'metrics',
        summary: 'Traffic, stalls, backlogs and the state of the process, for Prometheus',
        access: 'administrator',
        responses: { 200: 'bytes' },
      },
      async ({ response }) => {
        const { contentType, text } = await readMetrics(core);
        response.type(contentType).send(text);
        return { status: 200 };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/diagnosis',
        operationId: 'diagnose',
        summary: 'What is wrong with the installation, and which backlogs only RabbitMQ holds',
        access: 'administrator',
        responses: { 200: Diagnosis },
      },
      async () => ({ status: 200, body: { findings: await diagnose(database, rabbit) } }),
    ),
    route(
      {
        ...open,
        path: '/openapi.json',
        operationId: 'describeApi',
        summary: 'This document',
        responses: { 200: Type.Object({}) },
      },
      () => ({ status: 200, body: describeApi(routes) }),
    ),
  ];
  return routes;
}
