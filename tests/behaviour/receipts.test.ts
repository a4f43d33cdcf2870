import { describe, expect, test } from '@jest/globals';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { HttpClient } from './drivers/http-client.js';
import { httpDriver } from './drivers/http.js';
import { refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

describe('receipts and leases, which only HTTP receivers have', () => {
  const stage = useStage(system, httpDriver);

  async function receiverOf(texts: string[]) {
    const { owner, channel, reader } = await stage.channelWithReader();
    await sendEach(owner, channel, texts);
    const http = await new HttpClient(system.url).logIn(reader.name, password);
    const post = (verb: string, json: object) =>
      http.call('POST', `/v1/channels/${channel}/${verb}`, [200, 204], { json });
    return {
      receive: async (terms = {}) => (await post('receive', { waitSeconds: 10, ...terms })).messages,
      tell: (verdict: string, { receipt }: { receipt: string }, more = {}) =>
        post(verdict, { receipts: [receipt], ...more }),
    };
  }

  test.concurrent('a receipt settles its own message, never those before it', async () => {
    const { receive, tell } = await receiverOf(['seven', 'eight']);
    const [seven, eight] = await receive();
    await tell('acknowledge', eight);
    await tell('extend', seven, { leaseSeconds: 1 });
    const again = await receive();
    expect(again).toMatchObject([{ body: 'seven', redelivered: true, attempt: 1 }]);
    await expect(tell('acknowledge', seven)).rejects.toMatchObject(refusal('stale_receipt'));
    await tell('acknowledge', again[0]);
  });

  test.concurrent('a receiver that asks for more time keeps its message past the first lease', async () => {
    const { receive, tell } = await receiverOf(['slow', 'behind']);
    const [slow] = await receive({ max: 1, leaseSeconds: 2 });
    await tell('extend', slow, { leaseSeconds: 60 });
    await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(slow.leaseExpiresAt)));
    expect(await receive({ waitSeconds: 0 })).toEqual([]);
    await tell('acknowledge', slow);
    expect(await receive()).toMatchObject([{ body: 'behind', redelivered: false }]);
  });

  test.concurrent('a retry brings back the rest of the batch behind the failed message', async () => {
    const { receive, tell } = await receiverOf(['one', 'two', 'three']);
    const [one, two] = await receive();
    await tell('acknowledge', one);
    await tell('retry', two);
    expect(await receive()).toMatchObject([
      { body: 'two', attempt: 2 },
      { body: 'three', attempt: 1 },
    ]);
  });
});
