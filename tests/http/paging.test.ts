import { beforeAll, describe, expect, test } from '@jest/globals';
import { password } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import type { HttpClient } from './client.js';
import { useScene } from './scene.js';

const scene = useScene();
const writers = Array.from({ length: 50 }, (_, index) => `writer-${index}`);
let author: HttpClient;

async function succeed(client: HttpClient, method: string, path: string, json?: object) {
  const answer = await client.call(method, path, { json });
  expect(answer.status).toBeLessThan(300);
  return answer.json;
}

/** Follows `next` from the start to the end of a list. */
async function walk(path: string, limit: number) {
  const items: unknown[] = [];
  for (let after: string | null = '0'; after !== null;) {
    const page = await succeed(scene.admin, 'GET', `${path}?limit=${limit}&after=${after}`);
    items.push(...page.items);
    after = page.next;
  }
  return items.map((item) => JSON.stringify(item));
}

/**
 * Lists only grow here. So if nothing is missed, whatever a walk saw among the writers is the start of the final
 * list: an item that had committed late, behind the walk's cursor, would show as a gap.
 */
async function expectNothingMissed(path: string, write: (writer: string, index: number) => Promise<unknown>) {
  const before = await walk(path, 1000);
  let isWriting = true;
  const walks: string[][] = [];
  const walkOn = async (limit: number) => {
    while (isWriting) walks.push(await walk(path, limit));
  };
  const writing = Promise.all(writers.map(write)).finally(() => (isWriting = false));
  await Promise.all([writing, walkOn(3), walkOn(20)]);

  const after = await eventually(async () => {
    const items = await walk(path, 1000);
    expect(items).toHaveLength(before.length + writers.length);
    return items;
  });
  for (const seen of walks) expect(seen).toEqual(after.slice(0, seen.length));
  expect(await walk(path, 7)).toEqual(after);
}

beforeAll(async () => {
  await succeed(scene.admin, 'POST', '/v1/members', { name: 'author', password });
  author = await scene.stranger.as('author', password);
});

async function openChannel(name: string, right: string) {
  await succeed(scene.sender, 'POST', '/v1/channels', { name });
  await succeed(scene.sender, 'PUT', `/v1/channels/${name}/subscriptions/reader`);
  await succeed(scene.sender, 'PUT', `/v1/channels/${name}/subscriptions/author`, { right });
  return `/v1/channels/${name}`;
}

describe('paging during 50 concurrent writers misses nothing', () => {
  test("among members, and then a channel's subscribers", async () => {
    await expectNothingMissed('/v1/members', (name) => succeed(scene.admin, 'POST', '/v1/members', { name }));
    const path = `${await openChannel('popular', 'read')}/subscriptions`;
    await expectNothingMissed(path, (name) =>
      succeed(scene.sender, 'PUT', `${path}/${name}`, { right: 'write' }),
    );
  });

  test("among channels, and then requests for them and a member's subscriptions", async () => {
    await expectNothingMissed('/v1/channels', (name) =>
      succeed(scene.sender, 'POST', '/v1/channels', { name }),
    );
    await expectNothingMissed('/v1/requests', (name) =>
      succeed(author, 'POST', `/v1/channels/${name}/requests`),
    );
    await expectNothingMissed('/v1/members/reader/subscriptions', (name) =>
      succeed(scene.sender, 'PUT', `/v1/channels/${name}/subscriptions/reader`, { right: 'write' }),
    );
  });

  test('among held messages', async () => {
    const channel = await openChannel('moderated', 'write');
    await expectNothingMissed(`${channel}/held`, () => succeed(author, 'POST', `${channel}/messages`));
  });

  test('among dead letters', async () => {
    const channel = await openChannel('unwelcome', 'write');
    await Promise.all(writers.map(() => succeed(scene.sender, 'POST', `${channel}/messages`)));
    // They can be settled concurrently only if they are out together, which takes all to have reached the reader.
    const receipts = await eventually(async () => {
      const { messages } = await succeed(scene.reader, 'POST', `${channel}/receive`, {
        max: 50,
        leaseSeconds: 1,
      });
      const lent = messages.map(({ receipt }) => receipt);
      expect(lent).toHaveLength(50);
      await succeed(scene.reader, 'POST', `${channel}/extend`, { receipts: lent });
      return lent;
    });
    await expectNothingMissed(`${channel}/subscriptions/reader/dead-letters`, (_name, index) =>
      succeed(scene.reader, 'POST', `${channel}/reject`, { receipts: [receipts[(index * 7) % 50]] }),
    );
  });
});
