import { randomUUID } from 'node:crypto';
import { SpanKind } from '@opentelemetry/api';
import type { Request, Response } from 'express';
import { checkTrace, failSpan, spanContextOf } from '../../sdk/protocol/trace.js';
import type { Log } from '../log.js';
import { metrics } from '../metrics.js';
import { spanUnder } from '../tracing.js';
import type { Route } from './route.js';

const idHeader = 'x-request-id';
const probes = new Set(['health', 'readiness', 'metrics']);

/** One HTTP request as the log, the metrics and its trace see it. Whoever learns more of it fills that in. */
export class Visit {
  readonly requestId: string;
  route: Route | undefined;
  member: string | undefined;
  /** The parameters of the path, once checked. The query, headers and body may hold secrets, and are never logged. */
  params: unknown;
  /** The error's, if it was refused. */
  code: string | undefined;

  constructor(request: Request, response: Response, log: Log) {
    const given = request.get(idHeader) ?? '';
    this.requestId = /^[\w.:=+/-]{1,128}$/.test(given) ? given : randomUUID();
    response.setHeader(idHeader, this.requestId);
    const { method, ip: address } = request;
    const trace = checkTrace({
      traceparent: request.get('traceparent'),
      tracestate: request.get('tracestate'),
    });
    const span = spanUnder(trace, method, {
      kind: SpanKind.SERVER,
      attributes: { 'http.request.method': method },
    });
    const startedAt = performance.now();

    response.once('close', () => {
      const { requestId, route, member, params, code } = this;
      const operation = route?.operationId ?? 'none';
      // As proxies have it, 499 says that the client left first.
      const status = response.headersSent ? response.statusCode : 499;
      const ms = performance.now() - startedAt;
      metrics.requests.inc({ operation, status });
      metrics.requestSeconds.observe({ operation }, ms / 1000);
      if (span) {
        if (route) span.updateName(`${method} ${route.path}`);
        if (status >= 500) failSpan(span, String(status));
        span.setAttributes({ 'http.route': route?.path, 'http.response.status_code': status }).end();
      }
      const level = probes.has(operation) ? 'debug' : 'info';
      if (!log.isLevelEnabled(level)) return;
      const traceId = trace && spanContextOf(trace).traceId;
      log.log(level, 'Request', {
        requestId,
        traceId,
        method,
        operation,
        params,
        member,
        address,
        status,
        code,
        ms: Math.round(ms),
      });
    });
  }
}
