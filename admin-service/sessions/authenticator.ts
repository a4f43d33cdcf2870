import type { IncomingMessage } from 'node:http';
import { IsNull, Not } from 'typeorm';
import type { Caller } from '../../platform/http/route.js';
import { hashToken } from '../../platform/tokens.js';
import type { Credentials, Session } from '../../sdk/protocol/api/members.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { keyPrefix, lookups, statusOf } from '../registry/credentials.js';
import { Allies, type Credential, type Member, Members, Sessions } from '../registry/entities.js';
import { nameKey } from '../registry/names.js';
import type { Change, Registry } from '../registry/registry.js';
import { forbidden, requirePassword } from '../registry/rights.js';
import type { RegistryView } from '../registry/view.js';
import { shownCertificate } from './certificates.js';
import type { Issuer } from './issuer.js';
import { verifyPassword } from './passwords.js';
import { type Proof, Proofs } from './proofs.js';
import { LoginThrottle } from './throttle.js';

/** A request, or as much of one as carries credentials. */
type Shown = Pick<IncomingMessage, 'headers'> & Partial<Pick<IncomingMessage, 'socket' | 'method'>>;
/** What a caller's standing rests on. */
type Grounds = Pick<Caller, 'session' | 'credential' | 'tokenExpiresAt'>;

const nouns = { 'api-key': 'API key', certificate: 'client certificate', oidc: "token's subject" };

/** The one place where a door learns who is calling. */
export class Authenticator {
  /** The credentials that were used since this was last emptied. */
  readonly used = new Set<number>();
  private readonly proofs: Proofs;
  private readonly throttle = new LoginThrottle();
  /** The hash of the password that let each caller in. A caller is handed to much code that must not see it. */
  private readonly passwords = new WeakMap<Caller, string | null>();
  private readonly watches = new Set<() => Promise<void>>();

  constructor(
    private readonly registry: Registry,
    private readonly view: RegistryView,
    readonly issuer?: Issuer,
  ) {
    this.proofs = new Proofs(registry, view);
    view.onChange(() => this.checkWatched());
  }

  /** Takes a session's token, an API key, an OIDC token or HTTP Basic; without any, a client certificate. */
  async authenticate({ headers, socket, method }: Shown, address: string): Promise<Caller> {
    const [scheme = '', secret = ''] = (headers.authorization ?? '').split(/ +/);
    let caller: Caller;
    if (scheme.toLowerCase() === 'bearer') caller = await this.byToken(secret);
    else if (scheme.toLowerCase() === 'basic') caller = await this.byPassword(secret, address);
    else caller = this.byCertificate(!scheme && socket ? shownCertificate(socket, headers) : undefined);
    if (caller.isAuditor && method === 'GET') caller.isAdministrator = true;
    return caller;
  }

  /** Throws unless the caller would still be let in. It never waits for the view, so a listener of the view may call it. */
  async check({ session, credential, tokenExpiresAt = Infinity }: Grounds): Promise<void> {
    if (session !== undefined) await this.proofs.ofSession(session);
    if (credential) this.use(this.view.credential(credential.id), credential.kind);
    if (tokenExpiresAt <= Date.now()) throw unauthenticated('The token has expired');
  }

  /** Calls back once `check` fails: before a revocation returns, or within a second of an expiry. Returns how to stop. */
  watch(caller: Grounds, onEnd: (cause: unknown) => void): () => void {
    const inspect = (): Promise<void> =>
      this.check(caller).catch((cause: unknown) => {
        if (this.watches.delete(inspect)) onEnd(cause);
      });
    this.watches.add(inspect);
    // It may have ended since the caller was let in.
    void inspect();
    return () => this.watches.delete(inspect);
  }

  async checkWatched(): Promise<void> {
    await Promise.all([...this.watches].map((inspect) => inspect()));
  }

  async logIn({ name, password, actingAs }: Credentials, address: string): Promise<Session> {
    const member = await this.checkPassword(name, password, address);
    const session = await this.proofs.openSession(member, {
      allianceId: await this.allianceOf(member, actingAs),
    });
    if (!session) throw wrongPassword();
    return session;
  }

  /** Opens a session that ends no later than the key, certificate or token that the caller showed. */
  async exchange(caller: Caller, actingAs: string | undefined): Promise<Session> {
    if (!caller.credential || caller.session !== undefined)
      throw forbidden('Only an API key, a client certificate or an OIDC token is exchanged for a session');
    const { id, expiresAt } = this.use(this.view.credential(caller.credential.id), caller.credential.kind);
    const member = this.view.member(caller.id);
    const session = await this.proofs.openSession(member, {
      allianceId: await this.allianceOf(member, actingAs),
      credentialId: id,
      notAfter: caller.tokenExpiresAt ?? expiresAt?.getTime(),
    });
    if (!session) throw unauthenticated('The member has just changed; try again');
    return session;
  }

  /** On return, no gateway accepts the session's token, and its sockets are closed. */
  async logOut({ id, actingMember, session }: Caller): Promise<void> {
    if (session === undefined) return;
    await this.registry.change(async (change) => {
      await change.update(Members, await change.memberById(actingMember?.id ?? id));
      await change.manager.delete(Sessions, { tokenHash: session });
    });
  }

  /**
   * For a change that would let a stolen key, certificate or token outlive its revocation. The password is looked at
   * again under the registry's lock, or a call that began just before it was replaced would outlive that.
   */
  async changeByPassword<Result>(caller: Caller, work: (change: Change) => Promise<Result>): Promise<Result> {
    requirePassword(caller);
    return this.registry.change(async (change) => {
      const { passwordHash } = await change.memberById(caller.id);
      if (passwordHash !== this.passwords.get(caller))
        throw unauthenticated('The password has changed; log in again');
      return work(change);
    });
  }

  async checkPassword(name: string, password: string, address: string): Promise<Member> {
    const member = this.view.findMember(name);
    const check = (): Promise<boolean> => verifyPassword(member?.passwordHash, password);
    if (!(await this.throttle.attempt(nameKey(name), address, check)) || !member) throw wrongPassword();
    return member;
  }

  private async allianceOf(member: Member, name: string | undefined): Promise<number | null> {
    if (name === undefined) return null;
    const allianceId = this.view.findMember(name)?.id ?? 0;
    const joined = { allianceId, memberId: member.id, joinedAt: Not(IsNull()) };
    if (await this.registry.store.manager.existsBy(Allies, joined)) return allianceId;
    throw forbidden(`${member.name} is not in an alliance ${JSON.stringify(name)}`);
  }

  private async byToken(token: string): Promise<Caller> {
    if (token.startsWith(keyPrefix)) return this.byCredential(lookups.key(token), 'api-key');
    if (this.issuer && token.includes('.')) {
      const { subject, expiresAt: tokenExpiresAt } = await this.issuer.verify(token);
      return { ...this.byCredential(lookups.subject(this.issuer.url, subject), 'oidc'), tokenExpiresAt };
    }
    const session = hashToken(token);
    const proof = await this.proofs.ofSession(session);
    await this.view.catchUp(proof.memberVersion);
    const credential = proof.credentialId ? this.use(this.view.credential(proof.credentialId)) : undefined;
    const caller = { ...this.callerOf(proof, credential), session };
    this.passwords.set(caller, proof.passwordHash);
    return caller;
  }

  /** An API key of the named member may take the password's place, for clients that know only HTTP Basic. */
  private async byPassword(encoded: string, address: string): Promise<Caller> {
    const [name = '', ...parts] = Buffer.from(encoded, 'base64').toString().split(':');
    const password = parts.join(':');
    const key = password.startsWith(keyPrefix) ? this.view.findCredential(lookups.key(password)) : undefined;
    if (key && key.memberId === this.view.findMember(name)?.id) return this.callerOf(key, this.use(key));
    const proof = await this.proofs.ofPassword(encoded, () => this.checkPassword(name, password, address));
    const caller = this.callerOf(proof);
    this.passwords.set(caller, proof.passwordHash);
    return caller;
  }

  private byCertificate(fingerprint: string | undefined): Caller {
    if (fingerprint) return this.byCredential(lookups.certificate(fingerprint), 'certificate');
    throw unauthenticated('Log in at POST /v1/sessions, and send "Authorization: Bearer TOKEN"');
  }

  private byCredential(lookup: string, kind: Credential['kind']): Caller {
    const credential = this.use(this.view.findCredential(lookup), kind);
    return this.callerOf(credential, credential);
  }

  private use(credential: Credential | undefined, kind = credential?.kind): Credential {
    const noun = kind ? nouns[kind] : 'credential';
    if (!credential) throw unauthenticated(`The ${noun} is unknown or revoked`);
    if (statusOf(credential) !== 'active') throw unauthenticated(`The ${noun} has expired`);
    this.used.add(credential.id);
    return credential;
  }

  private callerOf(
    { memberId, allianceId }: Pick<Proof, 'memberId' | 'allianceId'>,
    credential?: Credential,
  ): Caller {
    const { id, name, role } = this.view.member(memberId);
    if (!allianceId)
      return {
        id,
        name,
        isAdministrator: role === 'administrator',
        isAuditor: role === 'auditor',
        credential,
      };
    const alliance = this.view.member(allianceId);
    return {
      id: alliance.id,
      name: alliance.name,
      isAdministrator: false,
      actingMember: { id, name },
      credential,
    };
  }
}

function unauthenticated(detail: string): QuaysideError {
  return new QuaysideError('unauthenticated', detail);
}

function wrongPassword(): QuaysideError {
  return unauthenticated('The name or password is wrong');
}
