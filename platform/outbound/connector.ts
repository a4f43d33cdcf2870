import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { buildConnector } from 'undici';
import { mayConnect } from './addresses.js';

/** In PEM. `ca` replaces the public authorities. */
export interface TlsOptions {
  ca?: string;
  cert?: string;
  key?: string;
}

const connectMs = 10_000;

export function refusalOf(host: string): string {
  return `${host} is not a public address, and no administrator has listed it in QUAYSIDE_OUTBOUND_ALLOW`;
}

/** Opens sockets only to allowed addresses. It judges the very addresses that are dialled, so DNS cannot cheat. */
export function guardedConnector(listed: readonly string[], tls: TlsOptions = {}): buildConnector.connector {
  const connect = buildConnector({
    ...tls,
    rejectUnauthorized: true,
    // An agency is often given only the authority that issued the certificate, and not the root above it.
    allowPartialTrustChain: tls.ca !== undefined,
    timeout: connectMs,
    autoSelectFamily: true,
    lookup: guardedLookup(listed),
  });
  return (target, callback) => {
    // Node looks up only names.
    if (isIP(target.hostname) === 0 || mayConnect(target.hostname, listed)) connect(target, callback);
    else queueMicrotask(() => callback(new Error(refusalOf(target.hostname)), null));
  };
}

/** With `autoSelectFamily`, Node always asks for all of a name's addresses. */
function guardedLookup(listed: readonly string[]): LookupFunction {
  return (hostname, options, callback) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      const allowed = error ? [] : found.filter(({ address }) => mayConnect(address, listed));
      callback(allowed.length > 0 ? null : (error ?? new Error(refusalOf(hostname))), allowed);
    });
  };
}
