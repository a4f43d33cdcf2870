import { LRUCache } from 'lru-cache';
import { IsNull, LessThan, Not } from 'typeorm';
import type { Caller } from '../../platform/http/route.js';
import { hashToken, randomToken } from '../../platform/tokens.js';
import type { Credentials, Session } from '../../sdk/protocol/api/members.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { Allies, type Member, Members, Sessions } from '../registry/entities.js';
import { nameKey } from '../registry/names.js';
import type { Registry } from '../registry/registry.js';
import { forbidden } from '../registry/rights.js';
import type { RegistryView } from '../registry/view.js';
import { verifyPassword } from './passwords.js';
import { LoginThrottle } from './throttle.js';

const sessionMs = 12 * 3_600_000;

/** A credential that was found good. It needs checking again once the member's row has changed. */
interface Proof {
  memberId: number;
  memberVersion: number;
  /** The alliance that the member acts as. */
  allianceId?: number | null;
  expiresAt: Date;
}

export class Authenticator {
  private readonly proofs = new LRUCache<string, Proof>({ max: 100_000 });
  private readonly throttle = new LoginThrottle();
  /** Keeps the cache's keys from being plain hashes of passwords. */
  private readonly pepper = randomToken();

  constructor(
    private readonly registry: Registry,
    private readonly view: RegistryView,
  ) {}

  async logIn({ name, password, actingAs }: Credentials, address: string): Promise<Session> {
    const member = await this.checkPassword(name, password, address);
    const allianceId = actingAs === undefined ? null : await this.allianceOf(member, actingAs);
    const token = randomToken();
    const expiresAt = new Date(Date.now() + sessionMs);
    // The lock orders this against a password change, which then either prevents the session or ends it.
    const inserted = await this.registry.store.query<unknown[]>(
      `INSERT INTO sessions (token_hash, member_id, expires_at, alliance_id)
       SELECT $1, id, $2, $5 FROM members WHERE id = $3 AND password_hash = $4 FOR SHARE RETURNING 1`,
      [hashToken(token), expiresAt, member.id, member.passwordHash, allianceId],
    );
    if (inserted.length === 0) throw wrongPassword();
    return { token, expiresAt: expiresAt.toISOString() };
  }

  /** On return, no gateway accepts the session's token, and its sockets are closed. */
  async logOut({ id, actingMember, session }: Caller): Promise<void> {
    if (session === undefined) return;
    await this.registry.change(async (change) => {
      await change.update(Members, await change.memberById(actingMember?.id ?? id));
      await change.manager.delete(Sessions, { tokenHash: session });
    });
  }

  async checkPassword(name: string, password: string, address: string): Promise<Member> {
    const member = this.view.findMember(name);
    const check = (): Promise<boolean> => verifyPassword(member?.passwordHash, password);
    if (!(await this.throttle.attempt(nameKey(name), address, check)) || !member) throw wrongPassword();
    return member;
  }

  /** Takes a session's token or HTTP Basic. */
  async authenticate(authorization: string | undefined, address: string): Promise<Caller> {
    const [scheme = '', credential = ''] = (authorization ?? '').split(/ +/);
    if (scheme.toLowerCase() === 'bearer') return this.resume(hashToken(credential));
    if (scheme.toLowerCase() === 'basic') return this.admitByPassword(credential, address);
    throw new QuaysideError(
      'unauthenticated',
      'Log in at POST /v1/sessions, and send "Authorization: Bearer TOKEN"',
    );
  }

  /** Throws unless the session is still open. It never waits for the view, so a listener of the view may call it. */
  async check(session: string): Promise<Proof> {
    return this.recall(session) ?? (await this.loadSession(session));
  }

  async removeExpiredSessions(): Promise<void> {
    await this.registry.store.manager.delete(Sessions, { expiresAt: LessThan(new Date()) });
  }

  private async allianceOf(member: Member, name: string): Promise<number> {
    const allianceId = this.view.findMember(name)?.id ?? 0;
    const joined = { allianceId, memberId: member.id, joinedAt: Not(IsNull()) };
    if (await this.registry.store.manager.existsBy(Allies, joined)) return allianceId;
    throw forbidden(`${member.name} is not in an alliance ${JSON.stringify(name)}`);
  }

  private async resume(session: string): Promise<Caller> {
    const proof = await this.check(session);
    await this.view.catchUp(proof.memberVersion);
    return { ...this.callerOf(proof), session };
  }

  private async loadSession(session: string): Promise<Proof> {
    const [proof] = await this.registry.store.query<Proof[]>(
      `SELECT id AS "memberId", version AS "memberVersion", alliance_id AS "allianceId", expires_at AS "expiresAt"
       FROM sessions JOIN members ON id = member_id WHERE token_hash = $1 AND expires_at > $2
         AND (alliance_id IS NULL OR EXISTS (SELECT FROM allies
           WHERE alliance_id = sessions.alliance_id AND member_id = members.id AND joined_at IS NOT NULL))`,
      [session, new Date()],
    );
    if (!proof) throw new QuaysideError('unauthenticated', 'The session has ended; log in again');
    this.proofs.set(session, proof);
    return proof;
  }

  private async admitByPassword(credential: string, address: string): Promise<Caller> {
    const key = hashToken(this.pepper + credential);
    let proof = this.recall(key);
    if (!proof) {
      const [name = '', ...password] = Buffer.from(credential, 'base64').toString().split(':');
      const { id, version } = await this.checkPassword(name, password.join(':'), address);
      proof = { memberId: id, memberVersion: version, expiresAt: new Date(Date.now() + sessionMs) };
      this.proofs.set(key, proof);
    }
    return this.callerOf(proof);
  }

  private recall(key: string): Proof | undefined {
    const proof = this.proofs.get(key);
    if (!proof || proof.expiresAt.getTime() <= Date.now()) return undefined;
    const isAheadOfView = proof.memberVersion > this.view.state.version;
    return isAheadOfView || this.view.member(proof.memberId).version <= proof.memberVersion
      ? proof
      : undefined;
  }

  private callerOf({ memberId, allianceId }: Proof): Caller {
    const { id, name, role } = this.view.member(memberId);
    if (!allianceId) return { id, name, isAdministrator: role === 'administrator' };
    const alliance = this.view.member(allianceId);
    return { id: alliance.id, name: alliance.name, isAdministrator: false, actingMember: { id, name } };
  }
}

function wrongPassword(): QuaysideError {
  return new QuaysideError('unauthenticated', 'The name or password is wrong');
}
