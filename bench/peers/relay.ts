import type { Contender } from '../workload.js';
import { cumulativeAcknowledger, FanOut, publishConfirmed } from './fan-out.js';

/** The same as direct, through an owner queue whose consumer passes each message on. */
export function relay(amqpUrl: string): Contender {
  return {
    name: 'relay',
    async open(audience) {
      const fanOut = new FanOut(amqpUrl);
      await fanOut.subscribe(audience);
      const { ownerQueue, drained } = await startRelaying(fanOut);
      const publisher = await fanOut.openPublisher();
      return {
        send: (body) => publishConfirmed(publisher, '', ownerQueue, body),
        close: () => drained().finally(() => fanOut.close()),
      };
    },
  };
}

async function startRelaying(fanOut: FanOut): Promise<{ ownerQueue: string; drained: () => Promise<void> }> {
  const { channel, queue } = await fanOut.openQueue();
  const forwarder = await fanOut.openPublisher();
  const acknowledge = cumulativeAcknowledger(channel);
  // Confirms may come out of order, and only the confirmed prefix may be acknowledged.
  let prefix = Promise.resolve();
  await channel.consume(queue, (message) => {
    if (!message) return;
    const confirmed = publishConfirmed(forwarder, fanOut.exchange, '', message.content);
    prefix = Promise.all([prefix, confirmed]).then(() => acknowledge(message));
  });
  return { ownerQueue: queue, drained: () => prefix };
}
