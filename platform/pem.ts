/* Certificates and keys as people save and paste them. `field` names the text in an error. */
import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { invalid, messageOf } from '../sdk/protocol/errors.js';

/** A certificate, followed by the rest of its chain, and its key. */
export interface TlsIdentity {
  cert: string;
  key: string;
}

interface Block {
  label: string;
  content: string;
}

const block = /-----BEGIN ([A-Z\d ]{1,40})-----((?:[^-]|-(?!-))*)-----END \1-----/g;

export function certificatesIn(field: string, pem: string): X509Certificate[] {
  const blocks = blocksIn(pem).filter(({ label }) => /^(TRUSTED |X509 )?CERTIFICATE$/.test(label));
  if (blocks.length === 0) throw invalid(field, 'must be PEM, with a line -----BEGIN CERTIFICATE-----');
  return blocks.map((found) => parse(field, () => new X509Certificate(tidy(found))));
}

/** The certificates of a PEM text, without whatever else it holds. */
export function readAuthorities(field: string, pem: string): string {
  return certificatesIn(field, pem).join('');
}

/** Takes the chain in any order. */
export function identityIn(fields: TlsIdentity, pems: TlsIdentity): TlsIdentity {
  const chain = certificatesIn(fields.cert, pems.cert);
  const key = keyIn(fields, pems.key);
  const own = chain.find((certificate) => certificate.checkPrivateKey(key));
  if (!own) throw invalid(fields.key, `does not belong to ${fields.cert}`);
  const identity = {
    cert: [own, ...chain.filter((certificate) => certificate !== own)].join(''),
    key: key.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
  parse(fields.cert, () => createSecureContext(identity));
  return identity;
}

function keyIn(fields: TlsIdentity, pem: string): KeyObject {
  const found = blocksIn(pem).find(({ label }) => label.endsWith('PRIVATE KEY'));
  if (!found) throw invalid(fields.key, `must be given with ${fields.cert}, as a private key in PEM`);
  // A key says itself how much work its passphrase takes, which could stop a gateway for hours.
  if (found.label.startsWith('ENCRYPTED') || found.content.includes('Proc-Type')) {
    throw invalid(fields.key, 'must not have a passphrase; `openssl pkey -in FILE` removes it');
  }
  return parse(fields.key, () => createPrivateKey(tidy(found)));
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
