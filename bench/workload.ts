import { CheckedRun } from './checked-run.js';

export interface Audience {
  subscribers: number;
  /** Call for each delivery, before acknowledging it. The body is not kept. */
  onMessage: (subscriber: number, body: Uint8Array) => void;
}

export interface Route {
  /** Resolves when the system has confirmed the message. The body is reused once every subscriber has it. */
  send(body: Buffer): Promise<unknown>;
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
  /** At least 4: each body starts with its number. */
  bodyBytes: number;
  /** Sent in rotation, in place of random bytes. */
  specimens?: Specimen[];
  subscribers: number;
  messages: number;
  /** The most messages that are unconfirmed, or have yet to reach some subscriber. 1 is one at a time. */
  inFlight: number;
  /** Sent first, and checked but not timed. */
  warmUpMessages?: number;
  /** How long nothing may move before the run fails. 30 s by default. */
  stallMs?: number;
}

export interface Measurement {
  messagesPerSecond: number;
  /** From the send until the last subscriber has it. With more than one in flight, mostly queueing. */
  medianLatencyMs: number;
}

/** Throws unless every subscriber got every message once, in order and unchanged. */
export async function measure(
  contender: Contender | SelfMeasuring,
  workload: Workload,
): Promise<Measurement> {
  if ('measure' in contender) return contender.measure(workload);
  const { subscribers, messages, warmUpMessages = 0 } = workload;
  const run = new CheckedRun(contender, workload);
  const route = await contender.open({
    subscribers,
    onMessage: (subscriber, body) => run.receive(subscriber, body),
  });
  let seconds: number;
  try {
    await run.sendThrough(route, warmUpMessages);
    const start = performance.now();
    await run.sendThrough(route, warmUpMessages + messages);
    seconds = (performance.now() - start) / 1000;
  } finally {
    await route.close();
  }
  if (run.failure) throw run.failure; // A duplicate can follow the last message.
  const latencies = run.latencies.subarray(warmUpMessages).sort();
  return { messagesPerSecond: messages / seconds, medianLatencyMs: latencies[messages >> 1] ?? Number.NaN };
}
