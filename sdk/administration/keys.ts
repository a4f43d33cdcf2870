import { type GivenKey, type Keyring, type KeySource, readKeys } from '../keyring.js';
import type { Page } from '../protocol/api/common.js';
import type { KeyUse, MemberKey } from '../protocol/api/keys.js';
import { invalid } from '../protocol/errors.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

type EndOptions = CallOptions & { reason?: string };

/** Members' public keys. Every change is in force on return. */
export class Keys {
  constructor(
    private readonly session: Session,
    private readonly member: string,
    private readonly keyring: Keyring,
  ) {}

  /**
   * Registers the public halves of these keys, and the connection uses the private ones from then on. With none
   * given, it registers those of `connect` that the gateway does not know, so a program can call it at each start.
   */
  async register(
    keys?: KeySource,
    { use, signal }: CallOptions & { use?: KeyUse } = {},
  ): Promise<MemberKey[]> {
    const given = keys === undefined ? this.keyring.all : await readKeys(keys);
    if (given.length === 0) throw invalid('keys', 'must be given, here or to connect');
    const known = keys === undefined ? await this.list(this.member, { signal }) : [];
    // Held first, since others may encrypt for a key as soon as it is registered.
    this.keyring.hold(given);
    const registered: MemberKey[] = [];
    for (const key of given)
      registered.push(known.find(({ id }) => id === key.id) ?? (await this.add(key, use, signal)));
    return registered;
  }

  /** Oldest first, retired and revoked ones too. */
  async list(member = this.member, { signal }: CallOptions = {}): Promise<MemberKey[]> {
    return (await this.session.call<Page<MemberKey>>('GET', keysPath(member), { signal })).items;
  }

  /** Nothing more is signed with the key or encrypted for it. What it has signed stays valid. */
  retire(id: string, { reason, signal }: EndOptions = {}): Promise<MemberKey> {
    return this.change(keysPath(this.member) + path`/${id}/retire`, { reason }, signal);
  }

  /** For a key that others may have: receivers also refuse what it has signed. An administrator may name any `member`. */
  revoke(
    id: string,
    { member = this.member, reason, signal }: EndOptions & { member?: string } = {},
  ): Promise<MemberKey> {
    return this.change(keysPath(member) + path`/${id}/revoke`, { reason }, signal);
  }

  private add(key: GivenKey, use: KeyUse | undefined, signal?: AbortSignal): Promise<MemberKey> {
    return this.change(keysPath(this.member), { key: key.jwk, use: use ?? key.use }, signal);
  }

  private change(path: string, json: object, signal?: AbortSignal): Promise<MemberKey> {
    return this.session.call<MemberKey>('POST', path, { json, signal }).finally(() => this.keyring.version++);
  }
}

export function keysPath(member: string): string {
  return path`/v1/members/${member}/keys`;
}
