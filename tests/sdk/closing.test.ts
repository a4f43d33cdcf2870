import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import { password, useSystem } from '../support/system.js';
import { collect, gate, numbers, scene, untilEqual } from './scene.js';

const system = useSystem();

describe('close', () => {
  test.concurrent('lets sends get their answers, and refuses later calls', async () => {
    const { owner, channel, sendAll } = await scene(system);
    const sending = sendAll(numbers(500));
    const attached = owner.send(channel, 'plan', { attachments: [{ name: 'plan', data: 'one exit' }] });
    await Promise.all([owner.close(), owner.close()]);
    expect((await sending).map(({ sequence }) => sequence! - 1)).toEqual(numbers(500));
    expect(await attached).toMatchObject({ sequence: 501 });
    expect(await owner.closed).toBeUndefined();
    for (const call of [
      () => owner.send(channel, 'late'),
      () => owner.policy.get(),
      () => collect(owner, channel),
    ])
      await expect(call()).rejects.toMatchObject({ code: 'closed' });
  });

  test.concurrent('lets a running handler finish and reply, and starts no other', async () => {
    const { owner, reader, channel, sendAll, backlog } = await scene(system);
    await sendAll(['one', 'two']);
    const slow = gate();
    const seen: string[] = [];
    await reader.receive(channel, async (message) => {
      seen.push(message.text());
      await slow.opened;
      await reader.send({ member: message.sender }, 'done');
    });
    await untilEqual(seen, ['one']);
    const closing = reader.close();
    expect((await backlog()).messages).toBe(2);
    slow.open();
    await closing;
    expect(seen).toEqual(['one']);
    expect((await backlog()).messages).toBe(1);
    await untilEqual(await collect(owner, `@${owner.member}`), ['done']);
  });

  test.concurrent('gives up on a hung handler after its timeout, and the message comes again', async () => {
    const { reader, channel, sendAll } = await scene(system);
    await sendAll(['one']);
    const seen: string[] = [];
    await reader.receive(channel, (message) => seen.push(message.text()) && gate().opened);
    await untilEqual(seen, ['one']);
    await reader.close({ timeoutMs: 100 });
    await untilEqual(await collect(await system.connect(reader.member), channel), ['one']);
  });

  test.concurrent('lets the process exit', async () => {
    const { reader, channel, sendAll, backlog } = await scene(system);
    await sendAll(['question']);
    const program = `
      import { connect } from 'quayside/sdk';
      const [url, member, password, channel] = process.argv.slice(1);
      const gateway = await connect({ url, member, password });
      await gateway.receive(gateway.mailbox, () => {});
      const message = await new Promise((resolve) => gateway.receive(channel, resolve));
      await gateway.send({ member: message.sender }, 'answer', { attachments: [{ name: 'a', data: 'b' }] });
      await gateway.close();
      const closedAt = performance.now();
      process.on('exit', () => console.log(performance.now() - closedAt));`;
    const { stdout, stderr } = await promisify(execFile)(
      process.execPath,
      ['--input-type=module', '--eval', program, system.url, reader.member, password, channel],
      { cwd: new URL('../..', import.meta.url), timeout: 20_000 },
    );
    expect(stderr).toBe('');
    expect(parseFloat(stdout)).toBeLessThan(2000);
    expect((await backlog()).messages).toBe(0);
  });
});
