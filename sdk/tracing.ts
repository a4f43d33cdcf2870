import { context, SpanKind, trace } from '@opentelemetry/api';
import type { Envelope, Sent } from './protocol/api/messages.js';
import { QuaysideError } from './protocol/errors.js';
import {
  checkTrace,
  contextOf,
  failSpan,
  fieldsOf,
  messagingAttributes,
  spanContextOf,
  type TraceFields,
} from './protocol/trace.js';

/* Spans go to whatever provider the application has registered. The SDK continues traces, and starts none. */
const tracerName = 'quayside/sdk';

/** The trace that a message sent now belongs to: the one given, or else that of the active span. */
export function traceFor(given: TraceFields): TraceFields | undefined {
  if (given.traceparent !== undefined) return checkTrace(given);
  const active = trace.getActiveSpan();
  return active && fieldsOf(active.spanContext());
}

/** Sends under a span of its own, whose context the message carries. */
export async function traceSend(
  channel: string,
  parent: TraceFields,
  correlationId: string | undefined,
  send: (fields: TraceFields) => Promise<Sent>,
): Promise<Sent> {
  const attributes = messagingAttributes('send', 'send', channel, { correlationId });
  const span = trace
    .getTracer(tracerName)
    .startSpan(`send ${channel}`, { kind: SpanKind.PRODUCER, attributes }, contextOf(parent));
  try {
    const sent = await send(fieldsOf(span.spanContext()) ?? parent);
    span.setAttribute('messaging.message.id', sent.id);
    return sent;
  } catch (error) {
    failSpan(span, typeOf(error));
    throw error;
  } finally {
    span.end();
  }
}

/** Handles a traced message under a span of its own, so that what the handler does and sends joins the trace. */
export async function traceHandling(message: Envelope, handle: () => unknown): Promise<void> {
  const attributes = messagingAttributes('process', 'process', message.channel, message);
  const options = { kind: SpanKind.CONSUMER, attributes, links: [{ context: spanContextOf(message) }] };
  const span = trace
    .getTracer(tracerName)
    .startSpan(`process ${message.channel}`, options, contextOf(message));
  try {
    await context.with(trace.setSpan(context.active(), span), handle);
  } catch (error) {
    failSpan(span, typeOf(error));
    throw error;
  } finally {
    span.end();
  }
}

/** Never the text, which may quote a body. */
function typeOf(error: unknown): string {
  if (error instanceof QuaysideError) return error.code;
  return error instanceof Error ? error.name : '_OTHER';
}
