import { Counter, Gauge, Histogram, Registry } from 'prom-client';

/** What this process has done. No label may take its values from a caller, or the series would have no bound. */
export const activity = new Registry();

const registers = [activity];
const buckets = [0.005, 0.025, 0.1, 0.5, 2.5, 10];

export const metrics = {
  sent: new Counter({
    name: 'quayside_messages_sent_total',
    help: 'Messages that passed intake, by the answer that their sender got',
    labelNames: ['status'],
    registers,
  }),
  verdictSeconds: new Histogram({
    name: 'quayside_verdict_duration_seconds',
    help: 'Time from intake to the answer, for each batch',
    buckets,
    registers,
  }),
  handedOut: new Counter({
    name: 'quayside_messages_handed_out_total',
    help: 'Messages handed to receivers, redeliveries included',
    registers,
  }),
  requests: new Counter({
    name: 'quayside_http_requests_total',
    help: 'HTTP requests, by the operationId of their route',
    labelNames: ['operation', 'status'],
    registers,
  }),
  requestSeconds: new Histogram({
    name: 'quayside_http_request_duration_seconds',
    help: 'Time to answer an HTTP request, with any wait that it asked for',
    labelNames: ['operation'],
    buckets,
    registers,
  }),
  sockets: new Gauge({ name: 'quayside_sdk_connections', help: 'Open SDK connections', registers }),
  failures: new Counter({
    name: 'quayside_internal_errors_total',
    help: "Calls that failed through a fault of the gateway's own",
    registers,
  }),
};

// A series that appears only with its first event would hide that event from `increase`.
for (const status of ['published', 'held', 'scheduled', 'queued', 'relayed', 'rejected', 'unavailable'])
  metrics.sent.inc({ status }, 0);
