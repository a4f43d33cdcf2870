import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { listProcesses, type RunningProcess } from './process-table.js';

export class DirectoryInUseError extends Error {}

/**
 * Claims a directory for as long as this process lives, even suspended, and returns the way to release it.
 *
 * The lock is a folder with one file, named for its holder. A rename replaces a folder only if that is
 * empty, and a dead holder's file is removed by name, so of two contenders exactly one wins.
 */
export async function lockDirectory(directory: string): Promise<() => Promise<void>> {
  const lock = join(directory, 'lock');
  const claim = join(directory, `lock-${randomUUID()}`);
  const ownName = listProcesses()
    .filter(({ pid }) => pid === process.pid)
    .map(holderName)
    .join();
  await mkdir(claim);
  try {
    await writeFile(join(claim, ownName), '');
    while (!(await replaceIfEmpty(claim, lock))) await removeDeadHolder(directory, lock);
  } finally {
    await rm(claim, { recursive: true, force: true });
  }
  return async () => {
    await rm(join(lock, ownName), { force: true });
    await rmdir(lock).catch(() => undefined); // The next holder may have moved in already.
  };
}

function holderName({ pid, startedAt }: RunningProcess): string {
  return `${pid}-${startedAt}`;
}

async function replaceIfEmpty(claim: string, lock: string): Promise<boolean> {
  try {
    await rename(claim, lock);
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOTEMPTY' || code === 'EEXIST') return false;
    throw error;
  }
}

async function removeDeadHolder(directory: string, lock: string): Promise<void> {
  const names = await readdir(lock).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  });
  for (const name of names) {
    const holder = listProcesses().find((candidate) => holderName(candidate) === name);
    if (holder) {
      throw new DirectoryInUseError(
        `${directory} is in use by process ${holder.pid}. Stop that, or choose another directory.`,
      );
    }
    await rm(join(lock, name), { force: true });
  }
}
