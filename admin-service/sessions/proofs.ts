import { LRUCache } from 'lru-cache';
import { hashToken, randomToken } from '../../platform/tokens.js';
import type { Session } from '../../sdk/protocol/api/members.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Member } from '../registry/entities.js';
import type { Registry } from '../registry/registry.js';
import type { RegistryView } from '../registry/view.js';

const sessionMs = 12 * 3_600_000;

/** A session or password that was found good. It needs checking again once the member's row has changed. */
export interface Proof {
  memberId: number;
  memberVersion: number;
  /** The member's at the time. */
  passwordHash: string | null;
  /** The alliance that the member acts as. */
  allianceId?: number | null;
  /** The credential that the session was made from. */
  credentialId?: number | null;
  expiresAt: Date;
}

interface Terms extends Pick<Proof, 'allianceId' | 'credentialId'> {
  /** When what the session is made from ends. */
  notAfter?: number;
}

/** Sessions, and the memory that spares a request the database and the password's hash. */
export class Proofs {
  private readonly known = new LRUCache<string, Proof>({ max: 100_000 });
  /** Keeps the cache's keys from being plain hashes of passwords. */
  private readonly pepper = randomToken();

  constructor(
    private readonly registry: Registry,
    private readonly view: RegistryView,
  ) {}

  /** Undefined if the member's password has changed since it was looked at. */
  async openSession(member: Member, terms: Terms): Promise<Session | undefined> {
    const token = randomToken();
    const expiresAt = new Date(Math.min(Date.now() + sessionMs, terms.notAfter ?? Infinity));
    // The lock orders this against a password change, which then either prevents the session or ends it.
    const inserted = await this.registry.store.query<unknown[]>(
      `INSERT INTO sessions (token_hash, member_id, expires_at, alliance_id, credential_id)
       SELECT $1, id, $2, $5, $6 FROM members WHERE id = $3 AND password_hash IS NOT DISTINCT FROM $4
       FOR SHARE RETURNING 1`,
      [hashToken(token), expiresAt, member.id, member.passwordHash, terms.allianceId, terms.credentialId],
    );
    return inserted.length > 0 ? { token, expiresAt: expiresAt.toISOString() } : undefined;
  }

  /** Throws unless the session is still open. It never waits for the view. */
  async ofSession(session: string): Promise<Proof> {
    return this.recall(session) ?? (await this.loadSession(session));
  }

  /** `check` throws unless the password is right, and is called only if that is not known yet. */
  async ofPassword(credential: string, check: () => Promise<Member>): Promise<Proof> {
    const key = hashToken(this.pepper + credential);
    let proof = this.recall(key);
    if (!proof) {
      const { id, version, passwordHash } = await check();
      proof = {
        memberId: id,
        memberVersion: version,
        passwordHash,
        expiresAt: new Date(Date.now() + sessionMs),
      };
      this.known.set(key, proof);
    }
    return proof;
  }

  private async loadSession(session: string): Promise<Proof> {
    const [proof] = await this.registry.store.query<Proof[]>(
      `SELECT members.id AS "memberId", greatest(members.version, credentials.version) AS "memberVersion",
         alliance_id AS "allianceId", credential_id AS "credentialId", sessions.expires_at AS "expiresAt",
         password_hash AS "passwordHash"
       FROM sessions JOIN members ON members.id = member_id LEFT JOIN credentials ON credentials.id = credential_id
       WHERE token_hash = $1 AND sessions.expires_at > $2
         AND (alliance_id IS NULL OR EXISTS (SELECT FROM allies
           WHERE alliance_id = sessions.alliance_id AND member_id = members.id AND joined_at IS NOT NULL))`,
      [session, new Date()],
    );
    if (!proof) throw new QuaysideError('unauthenticated', 'The session has ended; log in again');
    this.known.set(session, proof);
    return proof;
  }

  private recall(key: string): Proof | undefined {
    const proof = this.known.get(key);
    if (!proof || proof.expiresAt.getTime() <= Date.now()) return undefined;
    const isAheadOfView = proof.memberVersion > this.view.state.version;
    return isAheadOfView || this.view.member(proof.memberId).version <= proof.memberVersion
      ? proof
      : undefined;
  }
}
