import { setTimeout as sleep } from 'node:timers/promises';
import { Webhook } from 'standardwebhooks';
import { envelopeOf } from '../../../bench/chaos/webhook-request.js';
import { answer, type Call, Endpoint } from '../../support/endpoint.js';
import { eventually } from '../../support/waiting.js';
import type { Actor, Driver, Inbox } from './driver.js';
import { HttpClient, path } from './http-client.js';
import { actorOver, httpDriver } from './http.js';

/** A webhook only receives, so everything else goes over plain HTTP. */
export const webhookDriver: Driver = {
  name: 'a webhook',
  visit: httpDriver.visit,
  async logIn(url, name, password) {
    const http = await new HttpClient(url).logIn(name, password);
    const actor = actorOver(http, name);
    const inboxes: Inbox[] = [];
    return {
      ...actor,
      open(target) {
        inboxes.push(open(http, actor, target));
        return inboxes.at(-1)!;
      },
      close: async () => void (await Promise.all(inboxes.map((inbox) => inbox.close()))),
    };
  },
};

/** Each request stays unanswered until the test settles its message. */
function open(http: HttpClient, actor: Actor, target: Actor['mailbox']): Inbox {
  const channel = typeof target === 'string' ? target : `@${actor.name}`;
  const at = typeof target === 'string' ? path`/v1/channels/${target}/webhook` : '/v1/mailbox/webhook';
  const endpoint = new Endpoint(() => {});
  const attached = endpoint.start().then(({ url }) => http.call('PUT', at, [201], { json: { url } }));
  attached.catch(() => {});
  let taken = 0;
  let closed: Promise<void> | undefined;

  /** An endpoint hears nothing of a refusal, so this asks the gateway while it waits. */
  async function nextCall() {
    for (let waitedMs = 0; waitedMs < 20_000; waitedMs += 10) {
      if (endpoint.calls.length > taken) return endpoint.calls[taken++];
      if (waitedMs % 500 === 490) await http.call('GET', at, [200]);
      await sleep(10);
    }
    throw new Error(`Nothing arrived from ${channel}`);
  }

  /** Nor does it hear that its answer has been stored, which the backlog shows. */
  async function settle(call: Call, status: number, headers = {}) {
    answer(call, status, headers);
    const { sequence, attempt } = envelopeOf(call.headers);
    await eventually(async () => {
      const { blocking } = (await actor.subscriptions.status(channel, actor.name)).backlog;
      if (blocking?.sequence === sequence && blocking.attempts < attempt)
        throw new Error(`The answer to message ${sequence} has had no effect`);
    });
  }

  async function close() {
    // The member may have lost the right by now, and its webhook with that.
    await attached.then(() => http.call('DELETE', at, [204, 401, 403, 404])).catch(() => {});
    await endpoint.stop();
  }

  return {
    async next() {
      const { secret } = await attached;
      const call = await nextCall();
      new Webhook(secret).verify(call.body, call.headers, { jsonParse: false });
      const because = (reason: string) => ({ 'Quayside-Reason': encodeURIComponent(reason) });
      return {
        ...envelopeOf(call.headers),
        body: call.body,
        acknowledge: () => settle(call, 204),
        retry: (reason) => settle(call, 500, because(reason)),
        reject: (reason) => settle(call, 422, { ...because(reason), 'Quayside-Verdict': 'reject' }),
      };
    },
    close: () => (closed ??= close()),
  };
}
