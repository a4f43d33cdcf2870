import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { Random } from './random.js';

const KiB = 1024;
const noise = createHash('shake256', { outputLength: 2048 * KiB }).digest();

/** Most bodies are small, and a few are larger than a parcel. */
const sizes = [
  { share: 0.0002, limit: 1024 * KiB },
  { share: 0.003, limit: 64 * KiB },
  { share: 0.1, limit: 4 * KiB },
];
const smallLimit = 200;

export interface Label {
  number: number;
  sentAt: number;
}

/** A line that says whose message this is, and then arbitrary bytes. */
export function makeBody(random: Random, sender: string, channel: string, { number, sentAt }: Label): Buffer {
  const draw = random.fraction();
  const size = random.between(0, sizes.find(({ share }) => draw < share)?.limit ?? smallLimit);
  const start = random.between(0, noise.length - size);
  const line = Buffer.from(`${number} ${sentAt} ${sender} ${channel}\n`);
  return Buffer.concat([line, noise.subarray(start, start + size)]);
}

export function labelOf(body: Buffer): Label {
  const [number, sentAt] = body.toString('latin1', 0, 40).split(' ', 2);
  return { number: Number(number), sentAt: Number(sentAt) };
}

export function digestOf(body: Buffer): string {
  return `${body.length}:${crc32(body).toString(36)}`;
}
