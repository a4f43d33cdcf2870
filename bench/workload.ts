import { CheckedRun, strandOf } from './checked-run.js';

/** Several senders to one channel, or one sender to several. Each has its own order, and its share of what is in flight. */
export interface Strands {
  kind: 'senders' | 'channels';
  count: number;
}

export interface Audience {
  subscribers: number;
  strands?: Strands;
  /** Call for each delivery, before acknowledging it. The body is not kept. */
  onMessage: (subscriber: number, body: Uint8Array) => void;
}

export interface Route {
  /** Resolves when the system has confirmed the message. The body is reused once every subscriber has it. */
  send(body: Buffer, strand: number): Promise<unknown>;
  /** Removes whatever open made. */
  close(): Promise<void>;
}

/** A system under measurement. */
export interface Contender {
  name: string;
  /** It is to deliver a specimen's body rather than what is expected of an extension. */
  passesUnchanged?: boolean;
  /** Resolves once every subscriber would get a message sent now. */
  open(audience: Audience): Promise<Route>;
}

/** One that runs elsewhere. */
export interface SelfMeasuring {
  measure(workload: Workload): Promise<Measurement>;
}

export interface Specimen {
  body: Buffer;
  expected: Buffer;
}

export interface Workload {
  /** At least 6: each body starts with its number and its strand. */
  bodyBytes: number;
  /** Sent in rotation, in place of random bytes. */
  specimens?: Specimen[];
  subscribers: number;
  messages: number;
  /** The most messages that are unconfirmed, or have yet to reach some subscriber. 1 is one at a time. */
  inFlight: number;
  strands?: Strands;
  /** Sends by the clock, and counts latency from when each message was due. */
  perSecond?: number;
  /** Sent first, and checked but not timed. */
  warmUpMessages?: number;
  /** How long nothing may move before the run fails. 30 s by default. */
  stallMs?: number;
}

export interface Measurement {
  messagesPerSecond: number;
  /** From the send until the last subscriber has it. With more than one in flight, mostly queueing. */
  medianLatencyMs: number;
  /** The 99th percentile. */
  slowLatencyMs?: number;
}

/** Throws unless every subscriber got every message once, in order and unchanged. */
export async function measure(
  contender: Contender | SelfMeasuring,
  workload: Workload,
): Promise<Measurement> {
  if ('measure' in contender) return contender.measure(workload);
  const { subscribers, strands } = workload;
  const share = (total = 0): number => Math.ceil(total / (strands?.count ?? 1));
  const [warmUpMessages, messages] = [share(workload.warmUpMessages), share(workload.messages)];
  const ofStrand = { ...workload, warmUpMessages, messages, inFlight: share(workload.inFlight) };
  const runs = Array.from(
    { length: strands?.count ?? 1 },
    (_, strand) => new CheckedRun(contender, ofStrand, strand),
  );
  const route = await contender.open({
    subscribers,
    strands,
    onMessage: (subscriber, body) => runs[strands ? strandOf(body) : 0]?.receive(subscriber, body),
  });
  let seconds: number;
  try {
    await Promise.all(runs.map((run) => run.sendThrough(route, warmUpMessages)));
    const start = performance.now();
    await Promise.all(runs.map((run) => run.sendThrough(route, warmUpMessages + messages)));
    seconds = (performance.now() - start) / 1000;
  } finally {
    await route.close();
  }
  const latencies = new Float64Array(runs.length * messages);
  for (const [strand, run] of runs.entries()) {
    if (run.failure) throw run.failure; // A duplicate can follow the last message.
    latencies.set(run.latencies.subarray(warmUpMessages), strand * messages);
  }
  latencies.sort();
  const percentile = (part: number): number => latencies[Math.floor(part * latencies.length)] ?? Number.NaN;
  return {
    messagesPerSecond: latencies.length / seconds,
    medianLatencyMs: percentile(0.5),
    slowLatencyMs: percentile(0.99),
  };
}
