import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { Webhook } from '../../../sdk/protocol/api/webhooks.js';
import { invalid, messageOf } from '../../../sdk/protocol/errors.js';

export interface ClientIdentity {
  cert: string;
  key: string;
}

interface Block {
  label: string;
  content: string;
}

const block = /-----BEGIN ([A-Z\d ]{1,40})-----((?:[^-]|-(?!-))*)-----END \1-----/g;

/** The certificates of a PEM text, without whatever else it holds. */
export function readAuthorities(field: string, pem: string): string {
  return certificatesIn(field, pem).join('');
}

/** Takes the chain in any order, and the key from either text. */
export function readIdentity(certificatePem: string, keyPem: string | null | undefined): ClientIdentity {
  const chain = certificatesIn('clientCertificate', certificatePem);
  const key = keyIn(keyPem ?? certificatePem);
  const own = chain.find((certificate) => certificate.checkPrivateKey(key));
  if (!own) throw invalid('clientKey', 'does not belong to clientCertificate');
  const identity = {
    cert: [own, ...chain.filter((certificate) => certificate !== own)].join(''),
    key: key.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
  parse('clientCertificate', () => createSecureContext(identity));
  return identity;
}

export function describeCertificates(pem: string | undefined): Webhook['caCertificates'] {
  return (pem ? certificatesIn('certificate', pem) : []).map(({ subject, validTo }) => ({
    // A certificate that has only alternative names has no subject.
    subject: (subject as string | undefined)?.replaceAll('\n', ', ') ?? '',
    expiresAt: new Date(validTo).toISOString(),
  }));
}

function certificatesIn(field: string, pem: string): X509Certificate[] {
  const blocks = blocksIn(pem).filter(({ label }) => /^(TRUSTED |X509 )?CERTIFICATE$/.test(label));
  if (blocks.length === 0) throw invalid(field, 'must be PEM, with a line -----BEGIN CERTIFICATE-----');
  return blocks.map((found) => parse(field, () => new X509Certificate(tidy(found))));
}

function keyIn(pem: string): KeyObject {
  const found = blocksIn(pem).find(({ label }) => label.endsWith('PRIVATE KEY'));
  if (!found) throw invalid('clientKey', 'must be given with clientCertificate, as a private key in PEM');
  // A key says itself how much work its passphrase takes, which could stop a gateway for hours.
  if (found.label.startsWith('ENCRYPTED') || found.content.includes('Proc-Type')) {
    throw invalid('clientKey', 'must not have a passphrase; `openssl pkey -in FILE` removes it');
  }
  return parse('clientKey', () => createPrivateKey(tidy(found)));
}

/** Files have byte order marks and comments around their blocks. */
function blocksIn(pem: string): Block[] {
  return [...pem.matchAll(block)].map(([, label = '', content = '']) => ({ label, content }));
}

/** Pasting indents lines, joins them, or leaves their ends as the two characters of `\n`. */
function tidy({ label, content }: Block): string {
  const lines = content.replace(/\s|\\[rn]/g, '').match(/.{1,64}/g) ?? [];
  return [`-----BEGIN ${label}-----`, ...lines, `-----END ${label}-----`].join('\n');
}

function parse<Parsed>(field: string, read: () => Parsed): Parsed {
  try {
    return read();
  } catch (error) {
    throw invalid(field, `cannot be used: ${messageOf(error)}`);
  }
}
