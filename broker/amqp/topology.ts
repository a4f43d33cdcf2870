import type { Line } from './line.js';

/** A queue that parcels wait in. A reader's is bound to its channel's fan-out exchange. */
export interface Queue {
  name: string;
  exchange?: string;
}

const queueArguments = {
  'x-queue-type': 'quorum',
  'x-single-active-consumer': true,
  // RabbitMQ 4 drops a message after 20 returns unless told otherwise, and 3.10 takes -1 for zero.
  'x-delivery-limit': 2_000_000_000,
};

/** Names go by id, since RabbitMQ allows 255 bytes and channels' names can be used again. */
export class Topology {
  constructor(private readonly installation: string) {}

  ownerQueue(lane: number): Queue {
    return { name: `quayside.${this.installation}.${lane < 0 ? `mailboxes.${-lane}` : `owner.${lane}`}` };
  }

  exchange(channelId: number): string {
    return `quayside.${this.installation}.channel.${channelId}`;
  }

  readerQueue(channelId: number, readerId: number): Queue {
    return { name: `quayside.${this.installation}.reader.${readerId}`, exchange: this.exchange(channelId) };
  }
}

/** Creates what is missing. Returns how many messages wait in the queue. */
export function declare(line: Line, { name, exchange }: Queue): Promise<number> {
  return line.run(async (channel) => {
    const { messageCount } = await channel.assertQueue(name, { durable: true, arguments: queueArguments });
    if (exchange !== undefined) {
      await channel.assertExchange(exchange, 'fanout', { durable: true });
      await channel.bindQueue(name, exchange, '');
    }
    return messageCount;
  });
}
