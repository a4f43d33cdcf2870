import { type KeyLike, sign } from 'node:crypto';
import type * as api from '../protocol/api/credentials.js';
import { possessionStatement } from '../protocol/possession.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** The key only signs, and is not sent. Where it cannot be read, as on a card, give the signature instead. */
type HeldCertificate = api.NewCertificate | (Omit<api.NewCertificate, 'signature'> & { key: KeyLike });

/** API keys, client certificates and OIDC subjects. Adding one needs a login with a password. */
export class MemberCredentials {
  constructor(private readonly session: Session) {}

  /** The answer holds the key, which cannot be had again. */
  issueKey(member: string, key: api.NewApiKey, { signal }: CallOptions = {}): Promise<api.IssuedKey> {
    return this.session.call('POST', path`/v1/members/${member}/api-keys`, { json: key, signal });
  }

  /** Issues a key's successor. The old one works for `overlapSeconds` more. */
  rotate(
    member: string,
    id: string,
    { signal, ...json }: CallOptions & api.KeyRotation = {},
  ): Promise<api.IssuedKey> {
    return this.session.call('POST', path`/v1/members/${member}/credentials/${id}/rotate`, { json, signal });
  }

  async addCertificate(
    member: string,
    held: HeldCertificate,
    { signal }: CallOptions = {},
  ): Promise<api.Credential> {
    const signature =
      'key' in held
        ? sign(null, Buffer.from(possessionStatement(member)), held.key).toString('base64')
        : held.signature;
    const json = { name: held.name, certificate: held.certificate, signature };
    return this.session.call('POST', path`/v1/members/${member}/certificates`, { json, signal });
  }

  addSubject(member: string, json: api.NewSubject, { signal }: CallOptions = {}): Promise<api.Credential> {
    return this.session.call('POST', path`/v1/members/${member}/oidc-subjects`, { json, signal });
  }

  /** On return, no gateway accepts it, and its sessions, sockets and waiting calls have ended. */
  revoke(member: string, id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/members/${member}/credentials/${id}`, { signal });
  }

  list(member: string, options?: CallOptions): AsyncIterable<api.Credential> {
    return this.session.list(path`/v1/members/${member}/credentials`, options);
  }

  /** For administrators and auditors. */
  listAll(options?: CallOptions): AsyncIterable<api.Credential> {
    return this.session.list('/v1/credentials', options);
  }
}
