import type { Contender } from '../workload.js';
import { FanOut, publishConfirmed } from './fan-out.js';

/** amqplib straight to a fan-out exchange and quorum queues, with confirms and acknowledgements. */
export function direct(amqpUrl: string): Contender {
  return {
    name: 'direct',
    async open(audience) {
      const fanOut = new FanOut(amqpUrl);
      await fanOut.subscribe(audience);
      const publisher = await fanOut.openPublisher();
      return {
        send: (body) => publishConfirmed(publisher, fanOut.exchange, '', body),
        close: () => fanOut.close(),
      };
    },
  };
}
