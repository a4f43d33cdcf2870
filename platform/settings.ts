import { isIP } from 'node:net';
import { shortestPassword } from '../sdk/protocol/api/members.js';
import { isAddressOrSubnet } from './outbound/addresses.js';
import { readSecuritySettings, type SecuritySettings } from './security-settings.js';

export interface Settings extends SecuritySettings {
  amqpUrls: string[];
  databaseUrl: string;
  host: string;
  port: number;
  /** Where other gateways reach this one. Follows from host and port unless given. */
  advertisedUrl: string | undefined;
  /** The first password of `admin`; needed only while the database is empty. */
  adminPassword: string | undefined;
  secretKey: string;
  /** Addresses or subnets whose X-Forwarded-For is believed. */
  trustedProxies: string[];
  /** Addresses or subnets that are not public, and that webhooks and polled feeds may reach all the same. */
  outboundAllow: string[];
  /** Modules with further extensions: paths, or names of packages. */
  extensions: string[];
  logLevel: string;
}

const logLevels = ['error', 'warn', 'info', 'debug'];

/** Throws one error that lists every faulty setting, and never quotes a value, which may be a secret. */
export function readSettings(environment: NodeJS.ProcessEnv): Settings {
  const faults: string[] = [];
  const optional = (name: string, rule: string, isValid: (value: string) => boolean): string | undefined => {
    const value = environment[name] || undefined;
    if (value === undefined) return undefined;
    // A file with Windows line ends would otherwise give `admin` a password that nobody can type.
    if (/[\r\n]/.test(value)) faults.push(`${name} must not contain a line end (CR or LF)`);
    else if (!isValid(value)) faults.push(`${name} must be ${rule}`);
    return value;
  };
  const required = (name: string, rule: string, isValid: (value: string) => boolean): string => {
    if (!environment[name]) faults.push(`${name} is not set; it must be ${rule}`);
    return optional(name, rule, isValid) ?? '';
  };

  const amqpUrls = required('QUAYSIDE_AMQP_URL', 'amqp(s):// URLs, separated by commas', (value) => {
    return list(value).length > 0 && list(value).every((url) => isUrl(url, /^amqps?:$/));
  });
  const subnets = (name: string, isValid: (item: string) => boolean): string[] => {
    const rule = 'IP addresses or subnets, separated by commas';
    return list(optional(name, rule, (value) => list(value).every(isValid)) ?? '');
  };
  const settings = {
    amqpUrls: list(amqpUrls),
    databaseUrl: required('QUAYSIDE_DATABASE_URL', 'a postgres:// URL', (url) =>
      /^postgres(ql)?:\/\//.test(url),
    ),
    host: optional('QUAYSIDE_HOST', 'an IP address or a host name', isHost) ?? '127.0.0.1',
    port: Number(optional('QUAYSIDE_PORT', 'a number from 0 to 65535', isPort) ?? 8080),
    advertisedUrl: optional('QUAYSIDE_ADVERTISED_URL', 'an http(s):// URL', (url) => isUrl(url, /^https?:$/)),
    adminPassword: optional('QUAYSIDE_ADMIN_PASSWORD', ...atLeast(shortestPassword)),
    secretKey: required('QUAYSIDE_SECRET_KEY', ...atLeast(32)),
    trustedProxies: subnets('QUAYSIDE_TRUSTED_PROXIES', isProxy),
    outboundAllow: subnets('QUAYSIDE_OUTBOUND_ALLOW', isAddressOrSubnet),
    extensions: list(optional('QUAYSIDE_EXTENSIONS', 'modules, separated by commas', () => true) ?? ''),
    logLevel:
      optional('QUAYSIDE_LOG_LEVEL', logLevels.join(' or '), (level) => logLevels.includes(level)) ?? 'info',
  };
  const security = readSecuritySettings(optional, isHost(settings.host) ? settings.host : undefined, faults);
  if (faults.length > 0) throw new Error(faults.join('\n'));
  return { ...settings, ...security };
}

function atLeast(length: number): [rule: string, isValid: (value: string) => boolean] {
  return [`at least ${length} characters long`, (value) => value.length >= length];
}

function list(value: string): string[] {
  return value
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

function isUrl(value: string, protocol: RegExp): boolean {
  return URL.canParse(value) && protocol.test(new URL(value).protocol);
}

function isHost(value: string): boolean {
  return isIP(value) !== 0 || /^[\w.-]+$/.test(value);
}

/** The three names are those that Express knows. */
function isProxy(value: string): boolean {
  return ['loopback', 'linklocal', 'uniquelocal'].includes(value) || isAddressOrSubnet(value);
}

function isPort(value: string): boolean {
  return /^\d{1,5}$/.test(value) && Number(value) <= 65_535;
}
