import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import Type, { type TProperties } from 'typebox';
import type { Caller } from '../../platform/http/route.js';
import { publicError } from '../../platform/log.js';
import { metrics } from '../../platform/metrics.js';
import { compileCheck } from '../../platform/schema.js';
import { Identifier, Text } from '../../sdk/protocol/api/common.js';
import type { Batch, Contents } from '../../sdk/protocol/batch.js';
import { invalid, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Payload } from '../../sdk/protocol/link.js';
import type { Reading, SocketOperations } from '../../sdk/protocol/operations.js';
import type { Delivery } from '../delivery/dispatcher.js';
import { ProducerRound } from '../intake/producer.js';
import type { DoorServices } from './services.js';

type Operation = keyof SocketOperations;
type Input<Name extends Operation> = SocketOperations[Name]['input'];

const pullMs = 25_000;
/** A receiver counts as a provider from its `check`, since a request may be made before its first `pull` is here. */
const firstPullMs = 2000;
const ceiling = { maxMessages: 8192, maxBytes: 2 * MiB, receivers: 1000, calls: 20_000 };

const Whole = Type.Integer({ minimum: 0, maximum: 10 ** 14 });
const Ids = Type.Array(Identifier, { maxItems: 100_000 });
const reading = { channel: Identifier, reader: Whole, incarnation: Whole };
const inputs: Record<Operation, TProperties> = {
  send: { channel: Identifier, producer: Identifier, number: Whole, round: Whole },
  collect: { caller: Identifier, taken: Ids, declined: Ids, holding: Ids, waits: Type.Boolean() },
  time: {},
  check: { channel: Identifier },
  pull: { channel: Identifier, receiver: Whole, after: Whole, maxMessages: Whole, maxBytes: Whole },
  leave: { receiver: Whole },
  acknowledge: {
    ...reading,
    ranges: Type.Array(Type.Array(Whole, { minItems: 2, maxItems: 2 }), { maxItems: 10_000 }),
  },
  fail: { ...reading, sequence: Whole, reason: Text },
  resume: { ...reading, sequence: Whole },
  reject: { ...reading, sequence: Whole, reason: Text },
};
const checks = new Map(
  Object.entries(inputs).map(([name, input]) => [name, compileCheck(Type.Object(input), 'json')]),
);

export const socketOperations = [...checks.keys()];

/** Answers the calls of one SDK connection. */
export class SocketSession {
  private readonly producers = new LRUCache<string, ProducerRound>({
    maxSize: 50_000,
    sizeCalculation: () => 1,
  });
  private readonly receivers = new Map<number, AbortController>();
  /** Stands for all of the connection's calls in the log. */
  private readonly requestId = randomUUID();
  private isDraining = false;
  /** How many calls are being answered. */
  busy = 0;

  private readonly operations: {
    [Name in Operation]: (input: Input<Name>, batches: Contents[]) => unknown;
  } = {
    send: (input, batches) => this.send(input, batches),
    collect: (input) => this.collect(input),
    time: () => Date.now(),
    check: ({ channel }) => this.check(channel),
    pull: (input) => this.pull(input),
    leave: ({ receiver }) => this.leave(receiver),
    acknowledge: (input) => this.counters.call(this.readerId(input), 'acknowledge', input.ranges),
    fail: (input) => this.counters.call(this.readerId(input), 'fail', input),
    resume: (input) => this.counters.call(this.readerId(input), 'resume', input.sequence),
    reject: (input) => this.counters.call(this.readerId(input), 'reject', input),
  };

  constructor(
    private readonly services: DoorServices,
    private readonly caller: Caller,
  ) {
    metrics.sockets.inc();
    services.log.info('An SDK connection has opened', { requestId: this.requestId, member: caller.name });
  }

  private get counters(): DoorServices['deliveries']['counters'] {
    return this.services.deliveries.counters;
  }

  /** Starts on the call before it returns, so that sends keep the order in which they came. */
  async respond(name: string, { value, batches = [] }: Payload): Promise<Payload> {
    this.busy++;
    try {
      const check = checks.get(name);
      if (!check) throw invalid('operation', 'is not known');
      if (this.busy > ceiling.calls && name !== 'send') throw unavailable('Too many calls await an answer');
      const output = await this.operations[name as Operation](check(value) as never, batches);
      if (name !== 'pull' && name !== 'collect') return { value: output ?? null };
      const { batches: handed, ...handout } = output as { batches: Contents[] };
      return { value: handout, batches: handed };
    } catch (error) {
      throw publicError(error, this.services.log, { requestId: this.requestId, operation: name });
    } finally {
      this.busy--;
    }
  }

  /** Takes no more messages in either direction, but still settles those that are out. */
  drain(): void {
    if (!this.isDraining) metrics.sockets.dec();
    this.isDraining = true;
    for (const receiver of this.receivers.keys()) this.leave(receiver);
  }

  private send({ channel, ...numbering }: Input<'send'>, [contents, ...more]: Contents[]): Promise<unknown> {
    if (this.isDraining) throw unavailable('The gateway is stopping');
    if (!contents || more.length > 0) throw invalid('batches', 'must be exactly one');
    let round = this.producers.get(numbering.producer);
    if (round?.round !== numbering.round) {
      round = new ProducerRound(this.services, this.services.intake, numbering.round);
      this.producers.set(numbering.producer, round);
    }
    return round.send(this.caller, channel, numbering, contents);
  }

  private async collect(collection: Input<'collect'>): Promise<{ batches: Batch[] }> {
    const { deliveries } = this.services;
    const batches = await deliveries.collectReplies(this.caller.id, {
      ...collection,
      waits: collection.waits && !this.isDraining,
    });
    // The session may have ended meanwhile.
    if (this.isDraining) throw unavailable('The gateway is stopping');
    return { batches };
  }

  private check(channel: string): void {
    const { deliveries } = this.services;
    deliveries.providers.expect(deliveries.readerOf(this.caller.id, channel).readerId, firstPullMs);
  }

  private async pull({ channel, receiver, after, maxMessages, maxBytes }: Input<'pull'>): Promise<Delivery> {
    const { deliveries, intake } = this.services;
    if (this.isDraining) throw unavailable('The gateway is stopping');
    const { readerId } = deliveries.readerOf(this.caller.id, channel);
    const presence = this.receivers.get(receiver) ?? new AbortController();
    if (!this.receivers.has(receiver) && this.receivers.size >= ceiling.receivers) {
      throw invalid('receivers', `must not be more than ${ceiling.receivers} on one connection`, 'too_large');
    }
    if (!this.receivers.has(receiver))
      presence.signal.addEventListener('abort', deliveries.providers.attend(readerId));
    this.receivers.set(receiver, presence);
    const credit = {
      maxMessages: Math.min(maxMessages, ceiling.maxMessages),
      maxBytes: Math.min(maxBytes, ceiling.maxBytes),
    };
    try {
      const counter = await deliveries.claim(readerId, presence.signal);
      const delivery = await counter.pull(presence.signal, after, credit, pullMs);
      intake.received.note(this.caller.id, readerId, delivery.batches);
      return delivery;
    } catch (error) {
      this.leave(receiver);
      throw error;
    }
  }

  private leave(receiver: number): void {
    this.receivers.get(receiver)?.abort();
    this.receivers.delete(receiver);
  }

  private readerId({ channel, reader, incarnation }: Reading): number {
    const { deliveries, view } = this.services;
    if (
      deliveries.readerOf(this.caller.id, channel).readerId !== reader ||
      incarnation !== view.state.incarnation
    ) {
      throw new QuaysideError('stale_receipt', 'The message belongs to an earlier subscription');
    }
    return reader;
  }
}
