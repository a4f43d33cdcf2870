import type { Span, SpanOptions, Tracer } from '@opentelemetry/api';
import { messageOf } from '../sdk/protocol/errors.js';
import { contextOf, type TraceFields } from '../sdk/protocol/trace.js';
import type { Log } from './log.js';

let tracer: Tracer | undefined;

/** Lets the message path skip even the search for traced messages. */
export function isTracing(): boolean {
  return tracer !== undefined;
}

/** A span in the trace of a message or request, if it has one and spans are exported. The gateway starts no traces. */
export function spanUnder(
  parent: TraceFields | undefined,
  name: string,
  options: SpanOptions,
): Span | undefined {
  return parent?.traceparent === undefined ? undefined : tracer?.startSpan(name, options, contextOf(parent));
}

/** Exports spans if the standard OTEL_* variables ask for it. Returns the function that sends the last of them. */
export async function startTracing(log: Log): Promise<() => Promise<void>> {
  if (tracer || !isExportWanted(process.env)) return () => Promise.resolve();
  const [{ BasicTracerProvider, BatchSpanProcessor }, { OTLPTraceExporter }, resources, core] =
    await Promise.all([
      import('@opentelemetry/sdk-trace-node'),
      import('@opentelemetry/exporter-trace-otlp-http'),
      import('@opentelemetry/resources'),
      import('@opentelemetry/core'),
    ]);
  core.setGlobalErrorHandler((error) => log.warn('Spans could not be exported', { cause: messageOf(error) }));
  const provider = new BasicTracerProvider({
    resource: resources
      .defaultResource()
      .merge(resources.resourceFromAttributes({ 'service.name': 'quayside' }))
      .merge(resources.detectResources({ detectors: [resources.envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  tracer = provider.getTracer('quayside');
  return () => {
    tracer = undefined;
    return provider.shutdown();
  };
}

function isExportWanted(environment: NodeJS.ProcessEnv): boolean {
  const read = (name: string): string | undefined =>
    environment[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const hasEndpoint = read('EXPORTER_OTLP_TRACES_ENDPOINT') ?? read('EXPORTER_OTLP_ENDPOINT');
  const exporter = read('TRACES_EXPORTER') ?? (hasEndpoint ? 'otlp' : 'none');
  if (read('SDK_DISABLED') === 'true' || exporter === 'none') return false;
  if (exporter !== 'otlp') throw new Error('OTEL_TRACES_EXPORTER must be otlp or none');
  if ((read('EXPORTER_OTLP_TRACES_PROTOCOL') ?? read('EXPORTER_OTLP_PROTOCOL')) === 'grpc')
    throw new Error(
      "Spans go by OTLP over HTTP, not gRPC: set OTEL_EXPORTER_OTLP_PROTOCOL to http/json, and use the collector's HTTP port",
    );
  return true;
}
