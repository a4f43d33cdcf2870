import type { Command } from 'commander';
import { MiB } from '../../sdk/protocol/limits.js';
import type { TlsOptions } from '../../sdk/rest.js';
import type { Credentials } from '../../sdk/session.js';
import { Failure } from '../terminal/failure.js';
import { readInput } from '../terminal/files.js';
import { type Login, storedLogins } from './logins.js';

/** Where a command finds the gateway, and who it is there. Fit for the SDK's `connect`. */
export type Access = Credentials & { url: string; tls?: TlsOptions };

/** A gateway on this machine, as its own settings place it. */
const defaultUrl = `http://127.0.0.1:${process.env.QUAYSIDE_PORT || 8080}`;

/** The stored login that `--as` names; or else the environment's credentials; or else the current login. */
export async function accessOf(command: Command): Promise<Access> {
  const tls = await tlsInEnvironment();
  const credentials = chosenMember(command) === undefined ? credentialsInEnvironment(tls) : undefined;
  if (credentials) return { tls, ...credentials, url: givenUrl(command) ?? defaultUrl };
  const { url, token } = await loginOf(command);
  return { url, token, tls };
}

/** A stored token goes only to the gateway that issued it. */
export async function loginOf(command: Command, member = chosenMember(command)): Promise<Login> {
  const url = await urlOf(command);
  const login = (await storedLogins()).find(
    (stored) => stored.url === url && (member === undefined || stored.member === member.normalize()),
  );
  if (login) return login;
  throw new Failure('denied', `You are not logged in${member ? ` as ${member}` : ''} at ${url}.`, [
    `Run: quayside login ${member ?? 'MEMBER'} --url ${url}`,
    'In a script, set QUAYSIDE_URL and QUAYSIDE_TOKEN instead.',
  ]);
}

/** `--url`, or else QUAYSIDE_URL, or else that of the current login. */
export async function urlOf(command: Command): Promise<string> {
  return givenUrl(command) ?? (await storedLogins())[0]?.url ?? defaultUrl;
}

function chosenMember(command: Command): string | undefined {
  return command.optsWithGlobals<{ as?: string }>().as;
}

function givenUrl(command: Command): string | undefined {
  const given = command.optsWithGlobals<{ url?: string }>().url ?? (process.env.QUAYSIDE_URL || undefined);
  if (given === undefined) return undefined;
  if (!URL.canParse(given) || !/^https?:\/\//i.test(given))
    throw new Failure('usage', `The gateway's address must be a URL such as ${defaultUrl}.`);
  const { origin, pathname, username, password } = new URL(given);
  if (username || password)
    throw new Failure('usage', "The gateway's address must not hold a name or a password.");
  return origin + pathname.replace(/\/+$/, '');
}

/** An authority to trust, and a client certificate with its key. */
export async function tlsInEnvironment(): Promise<TlsOptions | undefined> {
  const { QUAYSIDE_CA, QUAYSIDE_CLIENT_CERT, QUAYSIDE_CLIENT_KEY } = process.env;
  const read = async (file?: string): Promise<Buffer | undefined> =>
    file ? readInput(file, MiB) : undefined;
  const [ca, cert, key] = await Promise.all(
    [QUAYSIDE_CA, QUAYSIDE_CLIENT_CERT, QUAYSIDE_CLIENT_KEY].map(read),
  );
  if (Boolean(cert) !== Boolean(key))
    throw new Failure('usage', 'Set both QUAYSIDE_CLIENT_CERT and QUAYSIDE_CLIENT_KEY, or neither.');
  return (ca ?? cert) && { ca, cert, key };
}

function credentialsInEnvironment(tls: TlsOptions | undefined): Credentials | undefined {
  const { QUAYSIDE_TOKEN: token, QUAYSIDE_MEMBER: member, QUAYSIDE_PASSWORD: password } = process.env;
  if (token) return { token: token.trim() };
  if (member && password) return { member, password };
  if (member || password)
    throw new Failure('usage', 'Set both QUAYSIDE_MEMBER and QUAYSIDE_PASSWORD, or neither.');
  return tls?.cert ? { tls } : undefined;
}
