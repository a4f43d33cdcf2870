import { createHash, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { KiB, MiB } from '../sdk/protocol/limits.js';
import { median } from './comparison.js';
import type { Installation } from './installation.js';
import { newChannel, newMember, quayside } from './quayside.js';
import { measure } from './workload.js';

const stream = { bodyBytes: KiB, subscribers: 1, inFlight: 2000 };
const liveRun = { ...stream, warmUpMessages: 300_000, messages: 300_000 };
const perSecond = (rate: number): string => `${Math.round(rate).toLocaleString('en')}/s`;

/** Grows one installation step by step, and prints a line of a Markdown table after each. */
export async function measureScale(installation: Installation, rounds: number): Promise<void> {
  const report = async (work: string, result: string): Promise<void> => {
    console.log(`| ${work} | ${result} | ${await peakMemory(installation)} |`);
  };
  console.log("| work | result | the gateway's peak memory so far |\n| --- | --- | --- |");

  const empty = await liveRate(installation, rounds);
  await report('an empty system', perSecond(empty));
  await populate(installation, 10_000, 1000);
  const live = await liveRate(installation, rounds);
  await report(
    '10,000 members and 1,000 channels',
    `${perSecond(live)} (${(live / empty).toFixed(2)}× empty)`,
  );
  const drained = await drainRate(installation, 1_000_000);
  await report('draining a million messages', `${perSecond(drained)} (${(drained / live).toFixed(2)}× live)`);
  const carried = 1_000_000 + 2 * rounds * (liveRun.warmUpMessages + liveRun.messages);
  if (carried < 5_000_000)
    await measure(quayside(installation), { ...stream, messages: 5_000_000 - carried });
  const aged = await liveRate(installation, rounds);
  await report('after five million messages', `${perSecond(aged)} (${(aged / empty).toFixed(2)}× empty)`);
  await report('a 1 GiB attachment', await passAttachment(installation, 1024));
  const broadcast = {
    bodyBytes: KiB,
    subscribers: 1000,
    inFlight: 100,
    messages: 1000,
    warmUpMessages: 100,
    stallMs: 120_000,
  };
  const { messagesPerSecond } = await measure(quayside(installation), broadcast);
  await report(
    '1,000 connected receivers of one channel',
    `${perSecond(messagesPerSecond * 1000)} deliveries`,
  );
}

async function liveRate(installation: Installation, rounds: number): Promise<number> {
  const rates = [];
  for (let round = 0; round < rounds; round++) {
    const run = await measure(quayside(installation), liveRun);
    rates.push(run.messagesPerSecond);
  }
  return median(rates);
}

/** Every channel has a subscriber with a message waiting, so that all of their queues exist. */
async function populate({ admin }: Installation, members: number, channels: number): Promise<void> {
  for (let member = 0; member < members; member++) await admin.members.register({ name: `agency-${member}` });
  for (let channel = 0; channel < channels; channel++) {
    await admin.channels.create({ name: `topic-${channel}` });
    await admin.subscriptions.set(`topic-${channel}`, `agency-${channel}`);
    await admin.send(`topic-${channel}`, 'hello');
  }
}

async function drainRate(installation: Installation, messages: number): Promise<number> {
  const [owner, reader] = [await newMember(installation), await newMember(installation)];
  const channel = await newChannel(owner, [reader]);
  const body = randomBytes(stream.bodyBytes);
  for (let sent = 0; sent < messages;) {
    const sends = Array.from({ length: stream.inFlight }, () => {
      body.writeUInt32BE(sent++);
      return owner.send(channel, body);
    });
    await Promise.all(sends);
  }

  const start = performance.now();
  let received = 0;
  await new Promise<void>((resolve, reject) => {
    const receiving = reader.receive(channel, (message) => {
      if (message.body.readUInt32BE() !== received) reject(new Error(`Message ${received} is out of order`));
      if (++received === messages) resolve();
    });
    receiving.catch(reject);
  });
  await reader.close();
  const seconds = (performance.now() - start) / 1000;
  await owner.channels.destroy(channel);
  await owner.close();
  return messages / seconds;
}

async function passAttachment(installation: Installation, mebibytes: number): Promise<string> {
  const [sender, recipient] = [await newMember(installation), await newMember(installation)];
  const [sent, received] = [createHash('sha1'), createHash('sha1')];
  const chunk = randomBytes(MiB);
  const chunks = Array.from({ length: mebibytes }, () => chunk);
  for (const bytes of chunks) sent.update(bytes);
  const data = Readable.from(chunks);

  const start = performance.now();
  const { id } = await sender.send({ member: recipient.member }, 'a scan', {
    attachments: [{ name: 'scan', data }],
  });
  const stored = performance.now();
  await pipeline(await recipient.attachments.open(id, 0), received);
  const speed = (from: number, to: number): string => `${Math.round((mebibytes * 1000) / (to - from))} MiB/s`;
  const result = `in at ${speed(start, stored)}, out at ${speed(stored, performance.now())}`;
  await Promise.all([sender.close(), recipient.close()]);
  if (!sent.digest().equals(received.read() as Buffer)) throw new Error('The attachment changed on its way');
  return result;
}

async function peakMemory({ gateway }: Installation): Promise<string> {
  if (process.platform !== 'linux') return 'measured on Linux only';
  const status = await readFile(`/proc/${gateway.pid ?? 0}/status`, 'utf8');
  return `${Math.round(Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / KiB)} MiB`;
}
