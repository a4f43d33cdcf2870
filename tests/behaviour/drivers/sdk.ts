import { connect, type Gateway, type Message, type Target, visit } from '../../../sdk/index.js';
import type { Driver, Inbox } from './driver.js';

export const sdkDriver: Driver = {
  name: 'the SDK',
  visit,
  async logIn(url, member, password) {
    const gateway = await connect({ url, member, password });
    const { members, policy, channels, subscriptions, requests, held, deadLetters, mailbox } = gateway;
    return {
      ...{ members, policy, channels, subscriptions, requests, held, deadLetters, mailbox },
      name: gateway.member,
      send: (...call) => gateway.send(...call),
      open: (target) => open(gateway, target),
      readAttachment: (...call) => gateway.attachments.read(...call),
      track: (...call) => gateway.track(...call),
      withdraw: (...call) => gateway.withdraw(...call),
      changePassword: (...call) => gateway.changePassword(...call),
      logOut: () => gateway.logOut(),
      close: () => gateway.close({ timeoutMs: 1000 }),
    };
  },
};

function open(gateway: Gateway, target: Target): Inbox {
  const leaving = new AbortController();
  const messages = gateway.messages(target, { signal: leaving.signal });
  let asked: Promise<IteratorResult<Message, void>> | undefined;
  return {
    async next() {
      const { done, value: message } = await (asked ?? messages.next());
      asked = undefined;
      if (done) throw new Error('The inbox is closed');
      return {
        ...message,
        acknowledge: () => message.acknowledge(),
        reject: (reason) => message.reject(reason),
        async retry(reason) {
          message.retry(reason);
          // The gateway hears of the failure when the loop goes on.
          asked = messages.next();
        },
      };
    },
    async close() {
      leaving.abort();
      await messages.return();
    },
  };
}
