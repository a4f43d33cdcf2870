import type { Page } from './protocol/api/common.js';
import type { Session as OpenedSession } from './protocol/api/members.js';
import { hasCode, QuaysideError } from './protocol/errors.js';
import { ignore, unlessAborted } from './protocol/waiting.js';
import { type CallOptions, jsonOf, path, type Rest, type RestCall, type TlsOptions } from './rest.js';

export type Credentials = (
  | { member: string; password: string }
  | { apiKey: string }
  | {
      /** A session's or an OIDC token. A function is asked again whenever the last one has ended. */
      token: string | (() => string | Promise<string>);
    }
  | { tls: TlsOptions }
) & {
  /** An alliance that the member is in. The connection then sends in its name, and does not receive. */
  actingAs?: string;
};

export interface PasswordOptions extends CallOptions {
  /** Let API keys, certificates and OIDC subjects go on working. Only if nobody else knew the old password. */
  keepCredentials?: boolean;
}

/** A member's token, renewed whenever the gateway stops accepting it. */
export class Session {
  private token: Promise<string> | undefined;
  private changingPassword: Promise<unknown> = Promise.resolve();
  private isOver = false;

  constructor(
    readonly rest: Rest,
    private credentials: Credentials | Pick<Credentials, 'actingAs'>,
    private readonly patienceMs: number,
  ) {}

  /** Runs an attempt with the token and, if that turns out to have ended, once more with a new one. */
  async withToken<Result>(attempt: (token: string) => Promise<Result>, mayRepeat = true): Promise<Result> {
    if (this.isOver) throw new QuaysideError('closed', 'The connection has been closed');
    const used = this.currentToken();
    const token = await used;
    try {
      return await attempt(token);
    } catch (error) {
      if (!hasCode(error, 'unauthenticated')) throw error;
      await this.changingPassword;
      if (this.token === used) this.token = undefined;
      if (!mayRepeat) throw error;
      return this.withToken(attempt, false);
    }
  }

  async fetch(call: RestCall, patienceMs = this.patienceMs): Promise<Response> {
    const { upload, signal } = call;
    // A stream has one chance, so a call that can be repeated first finds a live gateway and a good token.
    if (upload?.isRepeatable === false) await this.call('GET', '/v1/sessions/current', { signal });
    const send = (token: string): Promise<Response> => this.rest.fetch(call, token, patienceMs);
    return unlessAborted(this.withToken(send, upload?.isRepeatable), signal);
  }

  call<Result = void>(
    method: RestCall['method'],
    path: string,
    more: Partial<RestCall> = {},
  ): Promise<Result> {
    return jsonOf(this.fetch({ ...more, method, path }));
  }

  /** Every item of a list, a page at a time. */
  async *list<Item>(path: string, { signal, ...query }: CallOptions = {}): AsyncGenerator<Item> {
    for (let after: string | null | undefined; after !== null;) {
      const page: Page<Item> = await this.call('GET', path, { signal, query: { ...query, after } });
      yield* page.items;
      after = page.next;
    }
  }

  /** The change ends this session too, so logging in again must wait until it is known which password holds. */
  async changePassword(
    member: string,
    currentPassword: string,
    password: string,
    { keepCredentials, signal }: PasswordOptions,
  ): Promise<void> {
    const json = { currentPassword, password, keepCredentials };
    await this.withToken((token) => {
      const change = this.rest
        .fetch({ method: 'PUT', path: path`/v1/members/${member}/password`, json, signal }, token)
        .then(() => {
          this.credentials = { member, password };
        });
      this.changingPassword = change.catch(ignore);
      return change;
    });
  }

  /** Logs out, unless the token was given and is to be kept. No call can be made afterwards. */
  async end(givenToken: 'keep' | 'log out', signal?: AbortSignal): Promise<void> {
    const token = await (this.opensSessions || givenToken === 'log out' ? this.token : undefined)?.catch(
      ignore,
    );
    this.isOver = true;
    this.token = undefined;
    if (token === undefined) return;
    await this.rest
      .fetch({ method: 'DELETE', path: '/v1/sessions/current', signal }, token)
      .catch((error: unknown) => {
        if (!hasCode(error, 'unauthenticated')) throw error;
      });
  }

  private currentToken(): Promise<string> {
    if (!this.token) {
      const token = (this.token = this.logIn());
      token.catch(() => this.token === token && (this.token = undefined));
    }
    return this.token;
  }

  /** Whether the token is that of a session which this object opens, rather than one that it was given. */
  private get opensSessions(): boolean {
    const { credentials } = this;
    return credentials.actingAs !== undefined || !('token' in credentials || 'apiKey' in credentials);
  }

  private async logIn(): Promise<string> {
    await this.changingPassword;
    const { credentials } = this;
    const { actingAs } = credentials;
    if ('password' in credentials)
      return this.open('/v1/sessions', {
        name: credentials.member,
        password: credentials.password,
        actingAs,
      });
    const given =
      'apiKey' in credentials ? credentials.apiKey : 'token' in credentials ? credentials.token : undefined;
    const token = typeof given === 'function' ? await given() : given;
    if (token !== undefined && !this.opensSessions) return token;
    return this.open('/v1/sessions/exchange', { actingAs }, token);
  }

  private async open(path: string, json: object, token?: string): Promise<string> {
    return (await jsonOf<OpenedSession>(this.rest.fetch({ method: 'POST', path, json }, token))).token;
  }
}
