import type { ChannelModel, ConfirmChannel } from 'amqplib';
import { perStrand } from '../strands.js';
import type { Contender } from '../workload.js';
import { cumulativeAcknowledger, FanOut, publishConfirmed } from './fan-out.js';

/** The same as direct, through an owner queue whose consumer passes each message on. */
export function relay(amqpUrl: string): Contender {
  return {
    name: 'relay',
    async open(audience) {
      const fanOut = new FanOut(amqpUrl);
      const relayer = { connection: await fanOut.connect(), forwarder: await fanOut.openPublisher() };
      const relays = await perStrand(audience, 'channels', async () =>
        startRelaying(fanOut, relayer, await fanOut.subscribe(audience)),
      );
      const publishers = await perStrand(audience, 'senders', () => fanOut.openPublisher());
      return {
        send: (body, strand) =>
          publishConfirmed(publishers.at(strand), '', relays.at(strand).ownerQueue, body),
        close: () => Promise.all(relays.all.map(({ drained }) => drained())).then(() => fanOut.close()),
      };
    },
  };
}

async function startRelaying(
  fanOut: FanOut,
  { connection, forwarder }: { connection: ChannelModel; forwarder: ConfirmChannel },
  exchange: string,
): Promise<{ ownerQueue: string; drained: () => Promise<void> }> {
  const { channel, queue } = await fanOut.openQueue(connection);
  const acknowledge = cumulativeAcknowledger(channel);
  // Confirms may come out of order, and only the confirmed prefix may be acknowledged.
  let prefix = Promise.resolve();
  await channel.consume(queue, (message) => {
    if (!message) return;
    const confirmed = publishConfirmed(forwarder, exchange, '', message.content);
    prefix = Promise.all([prefix, confirmed]).then(() => acknowledge(message));
  });
  return { ownerQueue: queue, drained: () => prefix };
}
