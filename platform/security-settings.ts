import ipaddr from 'ipaddr.js';

/** Paths of PEM files. */
export interface ListenerFiles {
  cert: string;
  key: string;
  /** The authorities of client certificates. Without it, no client is asked for one. */
  clientCa: string | undefined;
}

export interface OidcSettings {
  issuer: string;
  audience: string;
}

export interface SecuritySettings {
  tls: ListenerFiles | undefined;
  /** A PEM file of authorities that are trusted, beside the public ones, for other gateways and the OIDC issuer. */
  caFile: string | undefined;
  oidc: OidcSettings | undefined;
}

type Read = (name: string, rule: string, isValid: (value: string) => boolean) => string | undefined;

/** Adds to `faults` what is wrong with the settings taken together. `host` is undefined if it is faulty itself. */
export function readSecuritySettings(
  read: Read,
  host: string | undefined,
  faults: string[],
): SecuritySettings {
  const text = (name: string): string | undefined => read(name, 'text', () => true);
  const cert = text('QUAYSIDE_TLS_CERT');
  const key = text('QUAYSIDE_TLS_KEY');
  const clientCa = text('QUAYSIDE_TLS_CLIENT_CA');
  const proxy = read('QUAYSIDE_TLS_PROXY', 'true or false', (value) => /^(true|false)$/i.test(value));
  const issuer = read('QUAYSIDE_OIDC_ISSUER', 'an https:// URL', isSafeToFetch);
  const audience = text('QUAYSIDE_OIDC_AUDIENCE');

  if (!cert !== !key) faults.push('QUAYSIDE_TLS_CERT and QUAYSIDE_TLS_KEY must be set together');
  if (clientCa && !cert) faults.push('QUAYSIDE_TLS_CLIENT_CA needs QUAYSIDE_TLS_CERT and QUAYSIDE_TLS_KEY');
  if (!issuer !== !audience)
    faults.push('QUAYSIDE_OIDC_ISSUER and QUAYSIDE_OIDC_AUDIENCE must be set together');
  if (!cert && host && !isLoopback(host) && proxy?.toLowerCase() !== 'true') {
    faults.push(
      'QUAYSIDE_HOST is not a loopback address, so plain HTTP would expose passwords and messages. Set ' +
        'QUAYSIDE_TLS_CERT and QUAYSIDE_TLS_KEY, or QUAYSIDE_TLS_PROXY=true if only a TLS proxy can reach the port',
    );
  }
  return {
    tls: cert && key ? { cert, key, clientCa } : undefined,
    caFile: text('QUAYSIDE_TLS_CA'),
    oidc: issuer && audience ? { issuer, audience } : undefined,
  };
}

/** Whether nobody on the way could change the answer. */
export function isSafeToFetch(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { protocol, hostname } = new URL(url);
  return protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname.replace(/^\[|\]$/g, '')));
}

function isLoopback(host: string): boolean {
  return ipaddr.isValid(host)
    ? ipaddr.process(host).range() === 'loopback'
    : host.toLowerCase() === 'localhost';
}
