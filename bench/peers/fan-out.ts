import { randomUUID } from 'node:crypto';
import {
  type Channel,
  type ChannelModel,
  type ConfirmChannel,
  connect,
  type Message,
  type Options,
} from 'amqplib';
import type { Audience } from '../workload.js';

/** As wide as the driver's window, so that credit is never what holds a consumer back. */
const prefetch = 2000;

/** What the RabbitMQ peers share: connections, queues, and fan-out exchanges with a quorum queue for each subscriber. */
export class FanOut {
  private readonly connections: ChannelModel[] = [];
  private readonly exchanges: string[] = [];
  private readonly queues: string[] = [];
  private readonly subscribers: ChannelModel[] = [];

  constructor(private readonly amqpUrl: string) {}

  /** Returns a new exchange. Each subscriber has one connection, for however many there are. */
  async subscribe({ subscribers, onMessage }: Audience): Promise<string> {
    const exchange = `bench-${randomUUID()}`;
    this.exchanges.push(exchange);
    for (let subscriber = 0; subscriber < subscribers; subscriber++) {
      const { channel, queue } = await this.openQueue(
        (this.subscribers[subscriber] ??= await this.connect()),
      );
      await channel.assertExchange(exchange, 'fanout');
      await channel.bindQueue(queue, exchange, '');
      const acknowledge = cumulativeAcknowledger(channel);
      await channel.consume(queue, (message) => {
        if (!message) return;
        onMessage(subscriber, message.content);
        acknowledge(message);
      });
    }
    return exchange;
  }

  /** A new queue, and a channel to consume it on. */
  async openQueue(connection?: ChannelModel): Promise<{ channel: Channel; queue: string }> {
    const channel = await (connection ?? (await this.connect())).createChannel();
    const queue = `bench-${randomUUID()}`;
    await channel.assertQueue(queue, { arguments: { 'x-queue-type': 'quorum' } });
    this.queues.push(queue);
    await channel.prefetch(prefetch);
    return { channel, queue };
  }

  /** On a connection of its own, since RabbitMQ slows a publisher's whole connection. */
  async openPublisher(): Promise<ConfirmChannel> {
    return (await this.connect()).createConfirmChannel();
  }

  async close(): Promise<void> {
    const channel = await (await this.connect()).createChannel();
    for (const queue of this.queues) await channel.deleteQueue(queue);
    for (const exchange of this.exchanges) await channel.deleteExchange(exchange);
    await Promise.all(this.connections.map((connection) => connection.close()));
  }

  async connect(): Promise<ChannelModel> {
    const connection = await connect(this.amqpUrl, { noDelay: true });
    this.connections.push(connection);
    return connection;
  }
}

export function publishConfirmed(
  channel: ConfirmChannel,
  exchange: string,
  key: string,
  body: Buffer,
  options?: Options.Publish,
): Promise<void> {
  return new Promise((resolve, reject) => {
    channel.publish(exchange, key, body, { persistent: true, ...options }, (error: Error | null) =>
      error ? reject(error) : resolve(),
    );
  });
}

/** One acknowledgement covers all the messages handled in a turn of the event loop. Call it in order. */
export function cumulativeAcknowledger(channel: Channel): (message: Message) => void {
  let latest: Message | undefined;
  const flush = (): void => {
    if (latest) channel.ack(latest, true);
    latest = undefined;
  };
  return (message) => {
    if (!latest) setImmediate(flush);
    latest = message;
  };
}
