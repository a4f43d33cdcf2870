import { expect, test } from '@jest/globals';
import { envelopeOf } from '../../../bench/chaos/webhook-request.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { collect } from '../../faults/scene.js';
import { answer } from '../../support/endpoint.js';
import { eventually } from '../../support/waiting.js';
import { attemptsOf, untilDelivered, useWebhooks } from './scene.js';

const { hooked } = useWebhooks();
const json = { 'content-type': 'application/json' };

test.concurrent('an idle webhook is a provider, and its response body is the reply', async () => {
  const { owner, reader, channel, endpoint } = await hooked((call) =>
    answer(call, 200, json, '{"compliant":true}'),
  );
  const reply = await owner.request(channel, { site: 17 });
  expect(reply).toMatchObject({ sender: reader.member, contentType: 'application/json' });
  expect(reply.json()).toEqual({ compliant: true });
  const request = JSON.parse(decodeURIComponent(endpoint.calls[0].headers['quayside-request']));
  expect(request).toEqual({ id: reply.reply!.to, synchronous: true });
});

test.concurrent(
  "the endpoint's error goes to a waiting caller, without the token, and is not retried",
  async () => {
    const { owner, reader, channel, endpoint } = await hooked(
      (call) => answer(call, 500, {}, `No such site, ${call.headers.authorization}`),
      { bearerToken: 'very-secret' },
    );
    await expect(owner.request(channel, 'site 0')).rejects.toThrow('No such site, Bearer (token)');
    await untilDelivered(reader, channel);
    expect(endpoint.calls).toHaveLength(1);
  },
);

test.concurrent('an answer that cannot be a reply becomes an error, which says why', async () => {
  const { owner, channel } = await hooked((call, index) =>
    index === 0
      ? answer(call, 200, {}, Buffer.alloc(limits.bodyBytes + 1))
      : answer(call, 200, { 'content-type': 'text' }, 'hello'),
  );
  await expect(owner.request(channel, 'first')).rejects.toThrow('The answer is larger than');
  await expect(owner.request(channel, 'second')).rejects.toThrow('Content-Type must be a media type');
});

test.concurrent(
  'a decoupled request outlasts a fault of the endpoint, and a plain message gets no reply',
  async () => {
    const { owner, channel } = await hooked((call, index) =>
      answer(call, index === 1 ? 500 : 200, {}, `${index}`),
    );
    const replies = await collect(owner, owner.mailbox);
    await owner.send(channel, 'plain');
    const { correlationId } = await owner.ask(channel, 'opinion?');
    await eventually(() =>
      expect(replies.map((reply) => [reply.correlationId, reply.text()])).toEqual([[correlationId, '2']]),
    );
  },
);

test.concurrent('202 leaves the reply to the member', async () => {
  const { owner, reader, channel, endpoint } = await hooked((call) => answer(call, 202, {}, 'Accepted'));
  const asking = owner.request(channel, 'opinion?');
  await attemptsOf(reader, channel, 1);
  await reader.reply(envelopeOf(endpoint.calls[0].headers), 'No objection');
  expect((await asking).text()).toBe('No objection');
});

test.concurrent(
  'a webhook that is pausing after a failure is no provider, and nor is a removed one',
  async () => {
    const { owner, reader, channel } = await hooked((call) => answer(call, 503, { 'retry-after': '600' }));
    await owner.send(channel, 'first');
    await eventually(async () => expect((await reader.webhooks.get(channel)).retryAt).not.toBeNull());
    await expect(owner.request(channel, 'anyone?')).rejects.toMatchObject({ code: 'no_provider' });
    await reader.webhooks.remove(channel);
    await expect(owner.request(channel, 'anyone?')).rejects.toMatchObject({ code: 'no_provider' });
  },
);
