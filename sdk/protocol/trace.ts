import {
  type Attributes,
  type Context,
  createTraceState,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';

/** W3C trace context. It is no part of what is signed, nor of what makes a resend the same message. */
export interface TraceFields {
  traceparent?: string;
  tracestate?: string;
}

const parentPattern = /^(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-.*)?$/;
const statePattern = /^[\x20-\x7e]{1,512}$/;

/** As the standard asks, what is malformed is dropped rather than refused, and a later version is read as the first. */
export function checkTrace({
  traceparent,
  tracestate,
}: Partial<Record<keyof TraceFields, unknown>>): TraceFields | undefined {
  if (typeof traceparent !== 'string') return undefined;
  const [, version, traceId, spanId, flags, more] = parentPattern.exec(traceparent) ?? [];
  if (!traceId || !spanId || !flags || (version === '00' && more)) return undefined;
  const parent = { traceparent: `00-${traceId}-${spanId}-${flags}` };
  return typeof tracestate === 'string' && statePattern.test(tracestate) ? { ...parent, tracestate } : parent;
}

/** Takes fields that have been checked. */
export function spanContextOf({ traceparent = '', tracestate }: TraceFields): SpanContext {
  const [, traceId = '', spanId = '', flags = ''] = traceparent.split('-');
  const traceState = tracestate === undefined ? undefined : createTraceState(tracestate);
  return { traceId, spanId, traceFlags: parseInt(flags, 16), traceState, isRemote: true };
}

export function contextOf(fields: TraceFields): Context {
  return trace.setSpanContext(ROOT_CONTEXT, spanContextOf(fields));
}

export function fieldsOf({ traceId, spanId, traceFlags, traceState }: SpanContext): TraceFields | undefined {
  const traceparent = `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`;
  return checkTrace({ traceparent, tracestate: traceState?.serialize() });
}

/** By OpenTelemetry's conventions for messaging, in which a span's name is `OPERATION CHANNEL`. */
export function messagingAttributes(
  operation: string,
  type: 'send' | 'receive' | 'process',
  channel: string,
  { id, correlationId }: { id?: string; correlationId?: string | null },
): Attributes {
  return {
    'messaging.system': 'quayside',
    'messaging.operation.name': operation,
    'messaging.operation.type': type,
    'messaging.destination.name': channel,
    'messaging.message.id': id,
    'messaging.message.conversation_id': correlationId ?? undefined,
  };
}

export function failSpan(span: Span, type: string): void {
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
}
