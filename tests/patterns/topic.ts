import { expect } from '@jest/globals';
import type { Gateway, SubscriptionChange } from '../../sdk/index.js';
import { channelWith } from '../extensions/kept-channel.js';
import { basic, HttpClient } from '../http/client.js';
import { password, type System } from '../support/system.js';
import { eventually } from '../support/waiting.js';

/** A channel whose owner publishes, with one reader on the given terms. */
export async function topicWith(system: System, terms: SubscriptionChange = {}, { history = false } = {}) {
  const { owner, reader, channel } = await channelWith(system, 'history');
  if (!history) await owner.extensions.disable(channel, 'history');
  const impose = (imposed: SubscriptionChange) => owner.subscriptions.set(channel, reader.member, imposed);
  const choose = (filter: SubscriptionChange['filter']) =>
    reader.subscriptions.set(channel, reader.member, { filter });
  const { filter, ...imposed } = terms;
  await impose(imposed);
  if (filter) await choose(filter);
  return {
    owner,
    reader,
    channel,
    impose,
    choose,
    backlog: async () => (await reader.subscriptions.status(channel, reader.member)).backlog,
    publish: (bodies: unknown[], options = {}) =>
      Promise.all(bodies.map((body) => owner.send(channel, body as string, options))),
    expectStatus: (id: string, status: string, reason?: string) =>
      eventually(async () =>
        expect((await owner.track(id)).recipients).toMatchObject([{ status, ...(reason && { reason }) }]),
      ),
  };
}

export function overHttp(system: System, { member }: Gateway, url = system.url) {
  return new HttpClient(url, basic(member, password));
}

/** Receives and acknowledges over HTTP until there are this many. */
export async function takeOverHttp(client: HttpClient, channel: string, count: number) {
  const taken = [];
  await eventually(async () => {
    const path = `/v1/channels/${channel}`;
    const { messages } = (await client.call('POST', `${path}/receive`, { json: { max: 1000 } })).json;
    await client.call('POST', `${path}/acknowledge`, {
      json: { receipts: messages.map(({ receipt }) => receipt) },
    });
    taken.push(...messages);
    expect(taken.length).toBeGreaterThanOrEqual(count);
  });
  return taken;
}

export const inLeeds = { condition: 'json.town == "Leeds"' };
export const [leeds, york] = [{ town: 'Leeds' }, { town: 'York' }];
export const withFile = { attachments: [{ name: 'certificate.txt', data: 'particulars' }] };
