import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { bareEnvironment } from './command.js';

/** A server's software: how to recognise it on the machine, and its name with each installer. */
export interface Program {
  name: string;
  packages: { conda: string; debian: string; homebrew: string; fedora: string };
  /** The folder to run it from, given folders of executables to start looking in. */
  findIn(folders: string[]): string | undefined;
}

/** PATH, then the places for servers that an ordinary user's PATH often lacks. */
export function executableFolders(): string[] {
  const onPath = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== '');
  return [...onPath.map((folder) => resolve(folder)), '/usr/local/sbin', '/usr/sbin', '/opt/homebrew/sbin'];
}

export function findExecutable(name: string, folders = executableFolders()): string | undefined {
  return folders.map((folder) => join(folder, name)).find((file) => existsSync(file));
}

export const rabbitmqProgram: Program = {
  name: 'RabbitMQ',
  packages: {
    conda: 'rabbitmq-server=4',
    debian: 'rabbitmq-server',
    homebrew: 'rabbitmq',
    fedora: 'rabbitmq-server',
  },
  // The rabbitmq-server on PATH is often a wrapper that switches user. The real one sits beside rabbitmq-env.
  findIn: (folders) =>
    folders
      .filter((folder) => holds(folder, 'rabbitmq-server'))
      .flatMap((folder) => [
        join(folder, '../lib/rabbitmq/bin'),
        join(folder, '../lib/rabbitmq/sbin'),
        dirname(realpathSync(join(folder, 'rabbitmq-server'))),
      ])
      .find((folder) => holds(folder, 'rabbitmq-server', 'rabbitmq-env', 'rabbitmqctl')),
};

export const natsProgram: Program = {
  name: 'NATS',
  packages: { conda: 'nats-server', debian: 'nats-server', homebrew: 'nats-server', fedora: 'nats-server' },
  findIn: (folders) => folders.find((folder) => holds(folder, 'nats-server')),
};

const oldestPostgres = 14;

/** Existing data can be opened only by the major version that made it. */
export function postgresProgram(major?: number): Program {
  const suits = (found: number): boolean => (major === undefined ? found >= oldestPostgres : found === major);
  return {
    name: major === undefined ? 'PostgreSQL' : `PostgreSQL ${major} (the version that made this data)`,
    packages: {
      conda: major === undefined ? 'postgresql' : `postgresql=${major}`,
      debian: major === undefined ? 'postgresql' : `postgresql-${major}`,
      homebrew: `postgresql@${major ?? 17}`,
      fedora: `postgresql${major ?? ''}-server`,
    },
    findIn: (folders) =>
      [...folders, ...versionedPostgresFolders()]
        .filter((folder) => holds(folder, 'postgres', 'initdb'))
        .find((folder) => suits(postgresVersionIn(folder))),
  };
}

/** Debian, Red Hat and Homebrew keep each major version in a folder of its own, off PATH. Newest first. */
function versionedPostgresFolders(): string[] {
  return ['/usr/lib/postgresql', '/usr', '/opt/homebrew/opt', '/usr/local/opt']
    .filter((parent) => existsSync(parent))
    .flatMap((parent) =>
      readdirSync(parent)
        .filter((name) => /^(pgsql-|postgresql@)?\d+$/.test(name))
        .sort((first, second) => second.localeCompare(first, 'en', { numeric: true }))
        .map((name) => join(parent, name, 'bin')),
    );
}

function postgresVersionIn(folder: string): number {
  try {
    const banner = execFileSync(join(folder, 'postgres'), ['--version'], {
      encoding: 'utf8',
      env: bareEnvironment(),
      stdio: 'pipe',
    });
    return Number(/\d+/.exec(banner)?.[0]);
  } catch {
    return Number.NaN; // A copy that cannot run suits nobody.
  }
}

function holds(folder: string, ...names: string[]): boolean {
  return names.every((name) => existsSync(join(folder, name)));
}
