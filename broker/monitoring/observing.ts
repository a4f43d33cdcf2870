import { type Span, SpanKind } from '@opentelemetry/api';
import { metrics } from '../../platform/metrics.js';
import { isTracing, spanUnder } from '../../platform/tracing.js';
import type { Envelope } from '../../sdk/protocol/api/messages.js';
import { type Batch, messageId } from '../../sdk/protocol/batch.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import {
  checkTrace,
  failSpan,
  fieldsOf,
  messagingAttributes,
  type TraceFields,
} from '../../sdk/protocol/trace.js';
import type { Addressee } from '../delivery/non-deliveries.js';

/* Metrics and spans of the message path. They cost a few additions for a batch, and nothing for an untraced message. */

export function observeVerdict(channel: string, batch: Batch, verdict: Promise<Outcome[]>): void {
  const stopTimer = metrics.verdictSeconds.startTimer();
  const spans = startSpans('publish', 'send', channel, batch);
  const conclude = (runs: { count: number; status: string; failure?: string }[]): void => {
    stopTimer();
    let first = 0;
    for (const { count, status, failure } of runs) {
      metrics.sent.inc({ status }, count);
      for (const span of spans.slice(first, (first += count))) {
        if (span && failure) failSpan(span, failure);
        span?.setAttribute('messaging.quayside.status', status).end();
      }
    }
  };
  verdict.then(
    (outcomes) =>
      conclude(
        outcomes.map((outcome) => {
          const failure = outcome.status === 'rejected' ? outcome.problem.code : undefined;
          return {
            count: outcome.count,
            status: failure === 'unavailable' ? failure : outcome.status,
            failure,
          };
        }),
      ),
    () => conclude([{ count: batch.sizes.length, status: 'unavailable', failure: 'unavailable' }]),
  );
}

export function observeHandout({ channel, member }: Addressee, batches: Batch[]): void {
  for (const batch of batches) {
    metrics.handedOut.inc(batch.sizes.length);
    for (const span of startSpans('deliver', 'receive', channel, batch))
      span?.setAttribute('messaging.destination.subscription.name', member).end();
  }
}

/** Makes a webhook's request under a span, if its message is traced. `request` is given the headers that say so. */
export async function tracePush<Result extends { status?: number; error?: string }>(
  envelope: Envelope | undefined,
  request: (headers: TraceFields | undefined) => Promise<Result>,
): Promise<Result> {
  if (envelope?.traceparent === undefined) return request(undefined);
  const attributes = messagingAttributes('push', 'send', envelope.channel, envelope);
  const span = spanUnder(envelope, `push ${envelope.channel}`, { kind: SpanKind.CLIENT, attributes });
  if (!span) return request(checkTrace(envelope));
  try {
    const result = await request(fieldsOf(span.spanContext()));
    span.setAttributes({ 'http.response.status_code': result.status });
    if (result.error) failSpan(span, String(result.status ?? 'unavailable'));
    return result;
  } finally {
    span.end();
  }
}

/** By the messages' places in the batch; empty unless spans are exported. */
function startSpans(
  operation: string,
  type: 'send' | 'receive',
  channel: string,
  batch: Batch,
): (Span | undefined)[] {
  if (!isTracing()) return [];
  return batch.headers.map((header, index) => {
    if (header.traceparent === undefined) return undefined;
    const message = { id: messageId(batch, index), correlationId: header.correlationId };
    const attributes = {
      ...messagingAttributes(operation, type, channel, message),
      'messaging.quayside.sender': batch.sender,
    };
    return spanUnder(header, `${operation} ${channel}`, { kind: SpanKind.CLIENT, attributes });
  });
}
