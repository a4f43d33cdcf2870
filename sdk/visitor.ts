import { Readable } from 'node:stream';
import { encodeBody } from './protocol/body.js';
import type { Member, RegistrationRequest } from './protocol/api/members.js';
import type { Sent } from './protocol/api/messages.js';
import type { Request } from './protocol/api/requests.js';
import { checkContentType } from './protocol/header.js';
import { type CallOptions, jsonOf, Rest, type TlsOptions } from './rest.js';

/** What can be done without being a member. */
export class Visitor {
  private readonly rest: Rest;

  constructor(url: string | string[], tls?: TlsOptions) {
    this.rest = new Rest(url, tls);
  }

  /** Writes to the administrator. */
  async send(
    body: unknown,
    { signal, ...options }: CallOptions & { contentType?: string } = {},
  ): Promise<Sent> {
    const { content, ...encoded } = encodeBody(body);
    const contentType = checkContentType('contentType', options.contentType ?? encoded.contentType);
    const upload = {
      contentType,
      bytes: (): Readable => Readable.from(Buffer.from(content)),
      isRepeatable: false,
    };
    return jsonOf(this.rest.fetch({ method: 'POST', path: '/v1/visitor/messages', upload, signal }));
  }

  /** Once the administrator approves, the password works; with none, the administrator gets an invitation to pass on. */
  askToRegister(wish: RegistrationRequest, { signal }: CallOptions = {}): Promise<Request> {
    return jsonOf(this.rest.fetch({ method: 'POST', path: '/v1/visitor/registrations', json: wish, signal }));
  }

  acceptInvitation(invitation: string, password: string, { signal }: CallOptions = {}): Promise<Member> {
    return jsonOf(
      this.rest.fetch({
        method: 'POST',
        path: '/v1/invitations/accept',
        json: { invitation, password },
        signal,
      }),
    );
  }
}

export function visit(url: string | string[], tls?: TlsOptions): Visitor {
  return new Visitor(url, tls);
}
