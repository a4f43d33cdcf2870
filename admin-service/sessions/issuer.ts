import { createRemoteJWKSet, customFetch, decodeJwt, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import { Agent, fetch, type RequestInit, type Response } from 'undici';
import type { Log } from '../../platform/log.js';
import { isSafeToFetch, type OidcSettings } from '../../platform/security-settings.js';
import { hashToken } from '../../platform/tokens.js';
import { messageOf, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';

/** Only those with a public key: with any other, whoever can check a token can also make one. */
const algorithms = ['RS', 'PS', 'ES']
  .flatMap((family) => [256, 384, 512].map((bits) => `${family}${bits}`))
  .concat('EdDSA', 'Ed25519');
const fetchMs = 5000;
/** So long is a token that was found good, or the issuer's list of keys, believed without looking again. */
const memoryMs = 300_000;

export interface Token {
  subject: string;
  expiresAt: number;
}

/** The OpenID Connect provider whose tokens are believed. */
export class Issuer {
  readonly url: string;
  private readonly verified = new LRUCache<string, Token>({ max: 100_000, ttl: memoryMs });
  private readonly dispatcher: Agent;
  private keys: Promise<JWTVerifyGetKey> | undefined;
  private failedAt = -Infinity;

  constructor(
    private readonly settings: OidcSettings,
    ca: string[] | undefined,
    private readonly log: Log,
  ) {
    this.url = settings.issuer;
    this.dispatcher = new Agent({ connect: { ca }, maxResponseSize: 1_000_000, pipelining: 0 });
  }

  /** Throws `unauthenticated` for a bad token, and `unavailable` if the issuer's keys cannot be had. */
  async verify(jwt: string): Promise<Token> {
    const digest = hashToken(jwt);
    const known = this.verified.get(digest);
    const token =
      known ??
      (await this.checkSignature(jwt).catch((error: unknown) => {
        throw error instanceof QuaysideError ? error : refusal(messageOf(error));
      }));
    if (token.expiresAt <= Date.now()) throw refusal('it has expired');
    if (!known) this.verified.set(digest, token);
    return token;
  }

  private async checkSignature(jwt: string): Promise<Token> {
    // Looked at first, so that another issuer's token causes no request.
    if (decodeJwt(jwt).iss !== this.url) throw refusal('it is from another issuer');
    const { payload } = await jwtVerify(jwt, (...token) => this.keyFor(...token), {
      algorithms,
      audience: this.settings.audience,
      requiredClaims: ['exp', 'sub'],
      // For `nbf`, as the issuer's clock may be ahead. A token is still held to its `exp` exactly.
      clockTolerance: 60,
    });
    if (typeof payload.sub !== 'string') throw refusal('its "sub" is not text');
    return { subject: payload.sub, expiresAt: Number(payload.exp) * 1000 };
  }

  private async keyFor(...token: Parameters<JWTVerifyGetKey>): Promise<Awaited<ReturnType<JWTVerifyGetKey>>> {
    try {
      const keys = await (this.keys ??= this.discover());
      return await keys(...token);
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys)
        throw error;
      throw unavailable("The OIDC issuer's keys cannot be fetched", error);
    }
  }

  private async discover(): Promise<JWTVerifyGetKey> {
    try {
      const response = await this.get(`${this.url.replace(/\/$/, '')}/.well-known/openid-configuration`);
      const { issuer, jwks_uri: keysUrl = '' } = (await response.json()) as Record<
        string,
        string | undefined
      >;
      if (issuer !== this.url) throw this.fault(`It calls itself ${String(issuer)}`);
      if (!isSafeToFetch(keysUrl)) throw this.fault('Its jwks_uri is not an https:// URL');
      const options = { cacheMaxAge: memoryMs, cooldownDuration: 5000 };
      return createRemoteJWKSet(new URL(keysUrl), { ...options, [customFetch]: (url) => this.get(url) });
    } catch (error) {
      this.keys = undefined;
      throw error;
    }
  }

  /** Waits a second after a fault, so that strangers' tokens cannot flood an issuer that is in trouble, or the log. */
  private async get(url: string): Promise<Response> {
    if (performance.now() < this.failedAt + 1000) throw new Error('The issuer has just failed');
    const request: RequestInit = {
      dispatcher: this.dispatcher,
      redirect: 'error',
      signal: AbortSignal.timeout(fetchMs),
    };
    const response = await fetch(url, request).catch((error: unknown) => {
      throw this.fault(messageOf((error as Error).cause ?? error));
    });
    if (response.ok) return response;
    await response.body?.cancel();
    throw this.fault(`${url} answered with status ${response.status}`);
  }

  private fault(cause: string): Error {
    this.failedAt = performance.now();
    this.log.warn('The OIDC issuer cannot be used', { issuer: this.url, cause });
    return new Error(cause);
  }
}

function refusal(reason: string): QuaysideError {
  return new QuaysideError('unauthenticated', `The token is not valid: ${reason}`);
}
