import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from 'jose';
import { answer, Endpoint } from '../support/endpoint.js';
import type { Identity } from './authority.js';

/** As much of an OpenID Connect provider as a resource server sees, on loopback. */
export class Provider {
  readonly server: Endpoint;
  private readonly keys: { kid: string; privateKey: CryptoKey; jwk: object }[] = [];

  constructor(tls?: Identity) {
    this.server = new Endpoint((call) => {
      const document = call.request.url!.endsWith('/.well-known/openid-configuration')
        ? { issuer: this.url, jwks_uri: `${this.url}/keys` }
        : { keys: this.keys.map(({ kid, jwk }) => ({ ...jwk, kid })) };
      answer(call, 200, { 'content-type': 'application/json' }, JSON.stringify(document));
    }, tls);
  }

  get url() {
    return this.server.url;
  }

  get settings() {
    return { QUAYSIDE_OIDC_ISSUER: this.url, QUAYSIDE_OIDC_AUDIENCE: 'quayside' };
  }

  async start() {
    await Promise.all([this.addKey(), this.server.start()]);
    return this;
  }

  /** The newest key signs. */
  async addKey() {
    const { privateKey, publicKey } = await generateKeyPair('ES256');
    this.keys.unshift({ kid: String(this.keys.length), privateKey, jwk: await exportJWK(publicKey) });
  }

  token(claims: JWTPayload, alg = 'ES256', key: CryptoKey | Uint8Array = this.keys[0].privateKey) {
    return new SignJWT({ iss: this.url, aud: 'quayside', exp: Date.now() / 1000 + 600, ...claims })
      .setProtectedHeader({ alg, kid: this.keys[0].kid })
      .sign(key);
  }
}
