import type { ConsumeMessage } from 'amqplib';
import { unavailable } from '../../sdk/protocol/errors.js';
import { Bell } from '../../sdk/protocol/waiting.js';
import { unpack } from './compression.js';
import { prefetch } from './consumer.js';
import { type Line, operationMs } from './line.js';
import type { Queue } from './topology.js';

export interface Drained {
  bytes: Buffer;
  /** The one that it was published to; empty if it went straight to the queue. */
  exchange: string;
}

const notFound = 404;

/** Unlike a declaration, this creates nothing. RabbitMQ says no by ending the line. */
export async function exists(line: Line, { name }: Queue): Promise<boolean> {
  try {
    await line.run((channel) => channel.checkQueue(name));
    return true;
  } catch (error) {
    const cause = (error as Error).cause as { code?: number; message: string } | undefined;
    // A queue whose nodes are down has the same code.
    if (cause?.code === notFound && cause.message.includes('no queue')) return false;
    throw error;
  }
}

export async function drain(
  line: Line,
  { name }: Queue,
  keep: (parcels: Drained[]) => Promise<void>,
): Promise<void> {
  const arrived: ConsumeMessage[] = [];
  const bell = new Bell();
  const { messageCount, consumerCount } = await line.run((channel) => channel.checkQueue(name));
  if (consumerCount > 0) throw unavailable(`Something is still consuming from ${name}`);
  if (messageCount === 0) return;
  await line.run(async (channel) => {
    await channel.prefetch(prefetch);
    await channel.consume(name, (message) => {
      if (message) arrived.push(message);
      bell.ring();
    });
  });
  for (let left = messageCount; left > 0;) {
    if (arrived.length === 0) await bell.next(operationMs);
    const messages = arrived.splice(0);
    const last = messages.at(-1);
    if (!last) throw unavailable(`RabbitMQ has stopped supplying the parcels in ${name}`);
    const parcels = messages.filter(({ content }) => content.length > 0);
    await keep(
      parcels.map(({ content, fields, properties }) => ({
        bytes: unpack({ content, contentEncoding: properties.contentEncoding }),
        exchange: fields.exchange,
      })),
    );
    line.channel.ack(last, true);
    left -= messages.length;
  }
}
