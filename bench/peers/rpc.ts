import type { Contender } from '../workload.js';
import { cumulativeAcknowledger, FanOut, publishConfirmed } from './fan-out.js';

/**
 * Request and reply as amqplib's users write it, on two quorum queues. Both messages are confirmed and acknowledged,
 * the request only once its reply is safe.
 */
export function rpc(amqpUrl: string): Contender {
  return {
    name: 'amqplib RPC',
    async open({ onMessage }) {
      const rabbit = new FanOut(amqpUrl);
      const [requests, replies] = [await rabbit.openQueue(), await rabbit.openQueue()];
      const [requester, provider] = [await rabbit.openPublisher(), await rabbit.openPublisher()];

      const acknowledgeRequest = cumulativeAcknowledger(requests.channel);
      let answered: Promise<unknown> = Promise.resolve();
      await requests.channel.consume(requests.queue, (request) => {
        if (!request) return;
        const { replyTo, correlationId } = request.properties as { replyTo: string; correlationId: string };
        answered = publishConfirmed(provider, '', replyTo, request.content, { correlationId }).then(() =>
          acknowledgeRequest(request),
        );
      });

      const waiting = new Map<unknown, () => void>();
      const acknowledgeReply = cumulativeAcknowledger(replies.channel);
      await replies.channel.consume(replies.queue, (reply) => {
        if (!reply) return;
        onMessage(0, reply.content);
        waiting.get(reply.properties.correlationId)?.();
        waiting.delete(reply.properties.correlationId);
        acknowledgeReply(reply);
      });

      let last = 0;
      return {
        send: (body) =>
          new Promise<void>((resolve, reject) => {
            const correlationId = String(++last);
            waiting.set(correlationId, resolve);
            publishConfirmed(requester, '', requests.queue, body, {
              correlationId,
              replyTo: replies.queue,
            }).catch(reject);
          }),
        close: () => answered.then(() => rabbit.close()),
      };
    },
  };
}
