import { createHash } from 'node:crypto';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readJsonIfPresent, writePrivateFile } from '../launcher/private-file.js';

/** What `quayside login` keeps: a token, and never the password. */
export interface Login {
  url: string;
  member: string;
  token: string;
  expiresAt?: string;
  /** The login that was chosen last is the current one. */
  chosenAt: string;
}

/** The current one first. */
export async function storedLogins(): Promise<Login[]> {
  const names = await readdir(folder()).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  });
  const files = names.filter((name) => name.endsWith('.json')).map((name) => join(folder(), name));
  const logins = await Promise.all(files.map((file) => readJsonIfPresent<Login>(file)));
  return logins
    .filter((login) => login !== undefined)
    .sort((one, other) => other.chosenAt.localeCompare(one.chosenAt));
}

/** Makes it the current one. */
export async function storeLogin(login: Omit<Login, 'chosenAt'>): Promise<void> {
  await mkdir(folder(), { recursive: true, mode: 0o700 });
  const content = JSON.stringify({ ...login, chosenAt: new Date().toISOString() }, undefined, 2);
  await writePrivateFile(fileOf(login), `${content}\n`);
}

export function forgetLogin(login: Login): Promise<void> {
  return rm(fileOf(login), { force: true });
}

function folder(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'quayside', 'logins');
}

/** A file for each, so that two logins at once cannot overwrite each other. */
function fileOf({ url, member }: Pick<Login, 'url' | 'member'>): string {
  return join(folder(), `${createHash('sha256').update(`${url} ${member}`).digest('hex').slice(0, 32)}.json`);
}
