import { join } from 'node:path';
import getPort, { clearLockedPorts } from 'get-port';
import type { Servers } from '../launcher/index.js';
import { loopback, portChooser } from '../launcher/ports.js';
import { generateSecret, readJsonIfPresent, writePrivateFile } from '../launcher/private-file.js';

export interface Secrets {
  /** The one that the database was made with: a later setting does not change it. */
  firstAdminPassword: string;
  secretKey: string;
  senderPassword: string;
  receiverPassword: string;
}

type GatewayEnvironment = Record<string, string> & { QUAYSIDE_ADMIN_PASSWORD: string };

const defaultPort = 8080;
const secretsFile = 'secrets.json';
/** These are for client commands, and do not belong among a gateway's settings. */
const clientSettings = /^QUAYSIDE_(URL|TOKEN|MEMBER|PASSWORD|CA|CLIENT_CERT|CLIENT_KEY)$/;

export function askedPort(inherited: NodeJS.ProcessEnv): number | undefined {
  const { QUAYSIDE_PORT: port } = givenSettings(inherited);
  if (port === undefined) return undefined;
  if (!/^\d+$/.test(port)) throw new Error(`QUAYSIDE_PORT must be a number, not "${port}".`);
  return Number(port);
}

/** A port that was asked for must be free. Otherwise it is 8080 if possible; 0 asks for any. */
export async function chooseGatewayPort(asked?: number): Promise<number> {
  if (asked === undefined) return portChooser()(defaultPort);
  if (asked === 0) return portChooser()();
  if (!Number.isInteger(asked) || asked < 0 || asked > 65_535) {
    throw new Error(`The port must be a whole number from 0 to 65535, not ${asked}.`);
  }
  clearLockedPorts();
  if ((await getPort({ host: loopback, port: asked })) === asked) return asked;
  throw new Error(
    `Port ${asked} is in use or not allowed. Choose another with --port, or any with --port 0.`,
  );
}

export async function loadSecrets(directory: string, inherited: NodeJS.ProcessEnv): Promise<Secrets> {
  const given = givenSettings(inherited);
  const kept = await readJsonIfPresent<Secrets>(join(directory, secretsFile));
  return {
    firstAdminPassword: kept?.firstAdminPassword ?? given.QUAYSIDE_ADMIN_PASSWORD ?? generateSecret(12),
    secretKey: given.QUAYSIDE_SECRET_KEY ?? kept?.secretKey ?? generateSecret(32),
    senderPassword: kept?.senderPassword ?? generateSecret(12),
    receiverPassword: kept?.receiverPassword ?? generateSecret(12),
  };
}

export async function saveSecrets(directory: string, secrets: Secrets): Promise<void> {
  await writePrivateFile(join(directory, secretsFile), `${JSON.stringify(secrets, undefined, 2)}\n`);
}

/** Inherited settings pass through, except those that would reach other servers or leave loopback. */
export function gatewayEnvironment(
  inherited: NodeJS.ProcessEnv,
  servers: Servers,
  secrets: Secrets,
  port: number,
): GatewayEnvironment {
  return {
    QUAYSIDE_LOG_LEVEL: 'warn',
    QUAYSIDE_ADMIN_PASSWORD: secrets.firstAdminPassword,
    ...givenSettings(inherited),
    QUAYSIDE_SECRET_KEY: secrets.secretKey,
    QUAYSIDE_AMQP_URL: servers.amqpUrl,
    QUAYSIDE_DATABASE_URL: servers.databaseUrl,
    QUAYSIDE_HOST: loopback,
    QUAYSIDE_PORT: String(port),
  };
}

export async function saveEnvironment(file: string, environment: Record<string, string>): Promise<void> {
  const lines = Object.entries(environment).map(([name, value]) => `${name}=${quoteIfNeeded(value)}\n`);
  await writePrivateFile(file, lines.sort().join(''));
}

/** Quotes as plainly as a shell allows, so that simpler readers, such as Node's, understand the file too. */
function quoteIfNeeded(value: string): string {
  if (/^[\w@%+=:,./?-]*$/.test(value)) return value;
  if (value.includes("'") && !/["$`\\]/.test(value)) return `"${value}"`;
  return `'${value.replaceAll("'", `'\\''`)}'`;
}

function givenSettings(inherited: NodeJS.ProcessEnv): Record<string, string> {
  const isGiven = (entry: [string, string | undefined]): entry is [string, string] =>
    /^QUAYSIDE_\w+$/.test(entry[0]) && !clientSettings.test(entry[0]) && Boolean(entry[1]);
  return Object.fromEntries(Object.entries(inherited).filter(isGiven));
}
