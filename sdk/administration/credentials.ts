import type * as api from '../protocol/api/credentials.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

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

  addCertificate(
    member: string,
    json: api.NewCertificate,
    { signal }: CallOptions = {},
  ): Promise<api.Credential> {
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
