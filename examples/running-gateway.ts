import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { parseEnv } from 'node:util';
import { connect, type Gateway, QuaysideError } from 'quayside/sdk';

const settingsFile = '.quayside/env';
const advice = 'Run `npm start` in another terminal, and leave it running.';

export interface Address {
  url: string;
  password: string;
}

/** Reads the settings that `npm start` wrote. Those in the environment come first. */
export async function findGateway(): Promise<Address> {
  const saved = existsSync(settingsFile) ? new TextDecoder().decode(await readFile(settingsFile)) : '';
  const settings = parseEnv(saved) as NodeJS.ProcessEnv;
  const setting = (name: string): string | undefined => process.env[name] || settings[name] || undefined;

  const password = setting('QUAYSIDE_ADMIN_PASSWORD');
  if (password === undefined) {
    throw new Error(
      `QUAYSIDE_ADMIN_PASSWORD is neither in ${settingsFile} nor in the environment. ${advice}`,
    );
  }
  const host = setting('QUAYSIDE_HOST') ?? '127.0.0.1';
  const url = `http://${isIPv6(host) ? `[${host}]` : host}:${setting('QUAYSIDE_PORT') ?? 8080}`;
  return { url, password };
}

export async function connectAsAdministrator({ url, password }: Address): Promise<Gateway> {
  try {
    return await connect({ url, member: 'admin', password });
  } catch (cause) {
    const isRefused =
      cause instanceof QuaysideError && ['unauthenticated', 'rate_limited'].includes(cause.code);
    const explanation = isRefused
      ? `${url} refused the administrator's password. Give the current one in QUAYSIDE_ADMIN_PASSWORD.`
      : `No gateway answers at ${url}. ${advice}`;
    throw new Error(explanation, { cause });
  }
}
