import { constants, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { rootCertificates, type SecureContextOptions } from 'node:tls';
import { messageOf } from '../sdk/protocol/errors.js';
import { identityIn, readAuthorities, type TlsIdentity } from './pem.js';
import type { ListenerFiles } from './security-settings.js';

export type ListenerContext = SecureContextOptions & TlsIdentity & { ca: string | undefined };

/** `setting` names the file in an error. */
function readPemFile(setting: string, path: string): Promise<string> {
  return readFile(path, 'utf8').catch((cause: unknown) => {
    throw new Error(`${setting} cannot be read: ${messageOf(cause)}`, { cause });
  });
}

export async function loadAuthorities(setting: string, path: string): Promise<string> {
  return readAuthorities(setting, await readPemFile(setting, path));
}

export async function loadIdentity(settings: TlsIdentity, paths: TlsIdentity): Promise<TlsIdentity> {
  const cert = await readPemFile(settings.cert, paths.cert);
  return identityIn(settings, { cert, key: await readPemFile(settings.key, paths.key) });
}

/** The public authorities and those of QUAYSIDE_TLS_CA; without that, Node's own choice. */
export async function loadTrust(path: string | undefined): Promise<string[] | undefined> {
  return path ? [...rootCertificates, await loadAuthorities('QUAYSIDE_TLS_CA', path)] : undefined;
}

export async function loadListenerContext(files: ListenerFiles): Promise<ListenerContext> {
  return {
    ...(await loadIdentity({ cert: 'QUAYSIDE_TLS_CERT', key: 'QUAYSIDE_TLS_KEY' }, files)),
    ca: files.clientCa && (await loadAuthorities('QUAYSIDE_TLS_CLIENT_CA', files.clientCa)),
    minVersion: 'TLSv1.2',
    // Node's own list also has suites without forward secrecy, and with CBC.
    ciphers: 'ECDHE+AESGCM:ECDHE+CHACHA20',
    secureOptions: constants.SSL_OP_NO_RENEGOTIATION,
  };
}

export function endOf({ cert }: TlsIdentity): Date {
  return new Date(new X509Certificate(cert).validTo);
}
