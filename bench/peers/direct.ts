import { perStrand } from '../strands.js';
import type { Contender } from '../workload.js';
import { FanOut, publishConfirmed } from './fan-out.js';

/** amqplib straight to a fan-out exchange and quorum queues, with confirms and acknowledgements. */
export function direct(amqpUrl: string): Contender {
  return {
    name: 'direct',
    async open(audience) {
      const fanOut = new FanOut(amqpUrl);
      const exchanges = await perStrand(audience, 'channels', () => fanOut.subscribe(audience));
      const publishers = await perStrand(audience, 'senders', () => fanOut.openPublisher());
      return {
        send: (body, strand) => publishConfirmed(publishers.at(strand), exchanges.at(strand), '', body),
        close: () => fanOut.close(),
      };
    },
  };
}
