import { createReadStream, createWriteStream } from 'node:fs';
import { lstat, mkdir, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import { Failure } from './failure.js';
import { size } from './words.js';

/** A file, or for `-` standard input. Reading stops as soon as there is too much. */
export async function readInput(file: string, mostBytes: number, ifLarger: string[] = []): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of (file === '-'
      ? process.stdin
      : createReadStream(file)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if ((bytes += chunk.length) > mostBytes) break;
    }
  } catch (error) {
    throw unreadable(file, error);
  }
  if (bytes > mostBytes)
    throw new Failure('usage', `${nameOf(file)} is larger than ${size(mostBytes)}.`, ifLarger);
  return Buffer.concat(chunks);
}

export function nameOf(file: string): string {
  return file === '-' ? 'standard input' : file;
}

export function unreadable(file: string, error: unknown): Failure {
  return new Failure('usage', `${nameOf(file)} cannot be read: ${messageOf(error)}`);
}

/** Only its owner can read the file, which gets its name once it is whole and on the disk. */
export async function saveFile(
  file: string,
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): Promise<void> {
  // A symbolic link, a device or a pipe, such as /dev/stdout, must not be replaced.
  const existing = await lstat(file).catch(ignore);
  if (existing && !existing.isFile()) return pipeline(content, createWriteStream(file));
  const draft = `${file}.part`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await rm(draft, { force: true });
  try {
    await pipeline(content, createWriteStream(draft, { mode: 0o600, flags: 'wx', flush: true }));
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}
