import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chown, lchown, mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { bareEnvironment, runCommand } from './command.js';
import { LocalServer } from './local-server.js';
import { type Plan, serverUser } from './plan.js';
import { loopback } from './ports.js';
import { readIfPresent, writePrivateFile } from './private-file.js';
import type { Command } from './tethered-process.js';

interface Home {
  folder: string;
  /** The same folder, by a path that PostgreSQL's account can follow. */
  reachedAs: string;
  context: Omit<Command, 'file' | 'args'>;
}

/** The major version that made the directory's data, if it has any. */
export async function postgresDataVersion(directory: string): Promise<number | undefined> {
  const version = await readIfPresent(join(directory, 'postgres/data/PG_VERSION'));
  return version === undefined ? undefined : Number(version);
}

/** Creates the database files if they are missing, and returns the server, not yet started. */
export async function preparePostgres(
  directory: string,
  binaries: string,
  plan: Plan['postgres'],
  signal?: AbortSignal,
): Promise<LocalServer> {
  const home = await makeHome(join(directory, 'postgres'));
  if (!existsSync(join(home.folder, 'data'))) await initialise(home, binaries, plan.password, signal);
  const settings = [
    `listen_addresses=${loopback}`,
    `port=${plan.port}`,
    'unix_socket_directories=', // None: a socket's path may not exceed about 100 bytes.
    'max_connections=300',
    'max_prepared_transactions=50',
  ];
  return new LocalServer({
    name: 'PostgreSQL',
    command: {
      ...home.context,
      file: join(binaries, 'postgres'),
      args: ['-D', join(home.reachedAs, 'data'), ...settings.flatMap((setting) => ['-c', setting])],
      orphanSignal: 'SIGQUIT',
    },
    logFile: join(directory, 'postgres.log'),
    readyLine: 'database system is ready to accept connections',
    stopSignal: 'SIGINT', // SIGTERM would wait for every client to leave.
  });
}

/**
 * PostgreSQL refuses to run as root, and another account may be unable to pass through the folders above its
 * data (such as root's home). On Linux it is handed its folder already open, so that none has to be opened up.
 */
async function makeHome(folder: string): Promise<Home> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const context = { cwd: '/', env: bareEnvironment() };
  if (process.getuid?.() !== 0) return { folder, reachedAs: folder, context };
  const account = unprivilegedAccount();
  await chown(folder, account.uid, account.gid);
  return process.platform === 'linux'
    ? { folder, reachedAs: '/proc/self/fd/3', context: { ...context, ...account, sharedDirectory: folder } }
    : { folder, reachedAs: folder, context: { ...context, ...account } };
}

function unprivilegedAccount(): { uid: number; gid: number } {
  for (const name of ['postgres', 'nobody']) {
    const lookUp = (flag: string): number => Number(execFileSync('id', [flag, name], { stdio: 'pipe' }));
    try {
      return { uid: lookUp('-u'), gid: lookUp('-g') };
    } catch {
      // No such account.
    }
  }
  throw new Error('PostgreSQL refuses to run as root, and there is no account "postgres" or "nobody".');
}

/** Works under another name, so that an interrupted attempt is never taken for a database. */
async function initialise(
  home: Home,
  binaries: string,
  password: string,
  signal?: AbortSignal,
): Promise<void> {
  const draft = join(home.folder, 'draft');
  const passwordFile = join(home.folder, 'password');
  const { uid, gid } = home.context;
  await rm(draft, { recursive: true, force: true });
  await writePrivateFile(passwordFile, password);
  if (uid !== undefined && gid !== undefined) await lchown(passwordFile, uid, gid);
  const args = [
    `--pgdata=${join(home.reachedAs, 'draft')}`,
    `--pwfile=${join(home.reachedAs, 'password')}`,
    `--username=${serverUser}`,
    '--auth=scram-sha-256',
    '--encoding=UTF8',
  ];
  try {
    await runCommand({ ...home.context, file: join(binaries, 'initdb'), args }, signal);
  } finally {
    await rm(passwordFile);
  }
  await rename(draft, join(home.folder, 'data'));
}
