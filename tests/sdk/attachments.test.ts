import { randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { password, useSystem } from '../support/system.js';
import { collect, gate, scene, untilEqual } from './scene.js';

const system = useSystem();
const plan = randomBytes(3_000_000);
let directory: string;

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), 'quayside-attachments-'));
  await writeFile(join(directory, 'plan.pdf'), plan);
});
afterAll(() => rm(directory, { recursive: true }));

describe('attachments', () => {
  test.concurrent('come from files and streams, and are read as streams', async () => {
    const { owner, reader, channel } = await scene(system);
    const path = join(directory, 'plan.pdf');
    const attachments = [
      { path, contentType: 'application/pdf' },
      { name: 'copy', data: createReadStream(path) },
    ];
    await owner.send(channel, 'See the plan', { attachments });
    const message = (await reader.messages(channel).next()).value!;
    expect(message.attachments).toMatchObject([
      { name: 'plan.pdf', contentType: 'application/pdf', size: plan.length },
      { name: 'copy', contentType: 'application/octet-stream', size: plan.length },
    ]);
    expect((await buffer(await message.openAttachment(0))).equals(plan)).toBe(true);
    expect((await message.readAttachment(1)).equals(plan)).toBe(true);
  });

  test.concurrent('keep their place among other sends, and hold up no other channel', async () => {
    const { owner, reader, channel } = await scene(system);
    const slow = gate();
    async function* data() {
      yield plan.subarray(0, 1000);
      await slow.opened;
      yield plan.subarray(1000, 2000);
    }
    const sends = [
      owner.send(channel, 'one'),
      owner.send(channel, 'two', { attachments: [{ name: 'slow', data: data() }] }),
      owner.send(channel, 'three'),
      owner.send(channel, 'four', { attachments: [{ name: 'quick', data: 'text' }] }),
      owner.send(channel, 'five'),
    ];
    const seen = await collect(reader, channel);
    await owner.send(reader.mailbox, 'elsewhere');
    await untilEqual(seen, ['one']);
    slow.open();
    await Promise.all(sends);
    await untilEqual(seen, ['one', 'two', 'three', 'four', 'five']);
  });

  test.concurrent('that cannot be read fail their own send, and no other', async () => {
    const { owner, reader, channel } = await scene(system);
    const path = join(directory, 'missing.pdf');
    async function* broken() {
      yield plan;
      throw new Error('The scanner jammed');
    }
    const outcomes = await Promise.allSettled([
      owner.send(channel, 'broken', { attachments: [{ name: 'scan', data: broken() }] }),
      owner.send(channel, 'missing', { attachments: [{ path }] }),
      // This stream fails while its send is still waiting in line.
      owner.send(channel, 'missing too', { attachments: [{ name: 'plan', data: createReadStream(path) }] }),
      owner.send(channel, 'whole'),
    ]);
    const failure = (cause: string) => ({
      reason: { code: 'invalid_request', message: expect.stringContaining(cause) },
    });
    expect(outcomes).toMatchObject([
      failure('jammed'),
      failure('ENOENT'),
      failure('ENOENT'),
      { status: 'fulfilled' },
    ]);
    await untilEqual(await collect(reader, channel), ['whole']);
  });

  test.concurrent('that hang can be aborted, which frees the sends behind them', async () => {
    const { owner, channel } = await scene(system);
    const stopping = new AbortController();
    async function* data() {
      yield plan;
      stopping.abort();
      await gate().opened;
    }
    const hanging = owner.send(channel, 'hanging', {
      attachments: [{ name: 'scan', data: data() }],
      signal: stopping.signal,
    });
    const behind = owner.send(channel, 'behind');
    await expect(hanging).rejects.toMatchObject({ name: 'AbortError' });
    expect(await behind).toMatchObject({ sequence: 1 });
  });

  test.concurrent('from a stream are sent although the session had ended', async () => {
    const { owner, reader, channel } = await scene(system);
    await (await system.connect(owner.member)).changePassword(password, password);
    const data = createReadStream(join(directory, 'plan.pdf'));
    const { id } = await owner.send(channel, 'See the plan', { attachments: [{ name: 'plan', data }] });
    expect((await reader.attachments.read(id, 0)).equals(plan)).toBe(true);
  });
});
