import { existsSync, readdirSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { runCommand } from './command.js';
import { DirectoryInUseError, lockDirectory } from './directory-lock.js';
import { findExecutable, type Program } from './programs.js';
import type { LaunchOptions } from './servers.js';

export type Progress = Pick<LaunchOptions, 'report' | 'signal'>;

/** Written last, so that an interrupted installation is never used. */
const completionMark = 'quayside-installed';

/** Root's is outside its home, which the account that runs PostgreSQL cannot enter. */
function cacheFolder(): string {
  if (process.getuid?.() === 0) return '/var/cache/quayside';
  const chosen = process.env.XDG_CACHE_HOME ?? '';
  return resolve(chosen === '' ? join(homedir(), '.cache') : chosen, 'quayside');
}

export function cachedFolders(): string[] {
  const cache = cacheFolder();
  return (existsSync(cache) ? readdirSync(cache) : [])
    .filter((name) => existsSync(join(cache, name, completionMark)))
    .map((name) => join(cache, name, 'bin'));
}

export function findConda(): string | undefined {
  // Where conda or mamba is only a shell function, these variables name the executable.
  const found = ['micromamba', 'mamba', 'conda'].map((name) => findExecutable(name));
  return [...found, process.env.MAMBA_EXE, process.env.CONDA_EXE].find((file) => file && existsSync(file));
}

export async function installFromConda(conda: string, program: Program, progress: Progress): Promise<void> {
  const specification = program.packages.conda;
  const prefix = join(cacheFolder(), specification.replace('=', '-'));
  await mkdir(cacheFolder(), { recursive: true });
  const unlock = await lockCache(progress);
  try {
    if (existsSync(join(prefix, completionMark))) return;
    progress.report?.(`Installing ${program.name} from conda-forge into ${prefix}. This happens once.`);
    await rm(prefix, { recursive: true, force: true });
    const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    await runCommand({ file: conda, args: [...args, specification] }, progress.signal);
    await writeFile(join(prefix, completionMark), '');
  } finally {
    await unlock();
  }
}

async function lockCache({ report, signal }: Progress): Promise<() => Promise<void>> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await lockDirectory(cacheFolder());
    } catch (error) {
      if (!(error instanceof DirectoryInUseError)) throw error;
      if (attempt === 0) report?.(`Waiting for another installation into ${cacheFolder()}.`);
      await delay(500, undefined, { signal });
    }
  }
}
