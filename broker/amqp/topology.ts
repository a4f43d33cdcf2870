import { ignore, within } from '../../sdk/protocol/waiting.js';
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

/**
 * Names go by id, since RabbitMQ allows 255 bytes and channels' names can be used again. A restored database uses
 * ids and sequences again too, so each incarnation has queues of its own.
 */
export class Topology {
  private readonly prefix: string;

  constructor(installation: string, incarnation: number) {
    this.prefix = `quayside.${installation}${incarnation > 1 ? `.${incarnation}` : ''}`;
  }

  ownerQueue(lane: number): Queue {
    return { name: `${this.prefix}.${lane < 0 ? `mailboxes.${-lane}` : `owner.${lane}`}` };
  }

  exchange(channelId: number): string {
    return `${this.prefix}.channel.${channelId}`;
  }

  /** The channel that an exchange is for. */
  channelOf(exchange: string): number {
    return Number(exchange.slice(exchange.lastIndexOf('.') + 1));
  }

  readerQueue(channelId: number, readerId: number): Queue {
    return { name: `${this.prefix}.reader.${readerId}`, exchange: this.exchange(channelId) };
  }
}

/** Creates what is missing. Returns how many messages wait in the queue. */
export function declare(line: Line, { name, exchange }: Queue): Promise<number> {
  return line.run(async (channel) => {
    const { messageCount } = await inTurn(name, () =>
      channel.assertQueue(name, { durable: true, arguments: queueArguments }),
    );
    if (exchange !== undefined) {
      await channel.assertExchange(exchange, 'fanout', { durable: true });
      await channel.bindQueue(name, exchange, '');
    }
    return messageCount;
  });
}

const declaring = new Map<string, Promise<unknown>>();

/**
 * Of two declarations of a new queue at once, the second is answered before the queue has started; and consuming from
 * it then closes the whole connection. The wait is bounded, since an alarm may be blocking the first.
 */
function inTurn<Result>(name: string, assert: () => Promise<Result>): Promise<Result> {
  const earlier = declaring.get(name);
  const result = earlier ? within(2000, earlier, ignore).then(assert) : assert();
  const done: Promise<unknown> = result
    .catch(ignore)
    .finally(() => declaring.get(name) === done && declaring.delete(name));
  declaring.set(name, done);
  return result;
}
