import { MoreThan } from 'typeorm';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { type Page, PageOf, Paging } from '../../sdk/protocol/api/common.js';
import * as api from '../../sdk/protocol/api/credentials.js';
import { hasCode, QuaysideError } from '../../sdk/protocol/errors.js';
import {
  addCredential,
  draftCertificate,
  draftSubject,
  findCredential,
  issueKey,
  presentCredential,
  revokeCredential,
  rotateKey,
} from '../registry/credentials.js';
import { type Credential, Credentials, type Member } from '../registry/entities.js';
import type { Change } from '../registry/registry.js';
import { forbidden, requireOneOf } from '../registry/rights.js';
import type { AdminServices } from './services.js';

const base = '/v1/members/{name}';
const adding = { method: 'post', access: 'member' } as const;
const whoAdds = '(the member or, if it has no password, an administrator)';

export function credentialRoutes({ authenticator, registry, view }: AdminServices): Route[] {
  /** An administrator who could add one for a member with a password could read its mail without being noticed. */
  function add<Added>(
    caller: Caller,
    name: string,
    work: (change: Change, member: Member) => Promise<Added>,
  ): Promise<{ status: 201; body: Added }> {
    return authenticator.changeByPassword(caller, async (change) => {
      const member = await change.member(name);
      requireOneOf(caller, [member.id], 'the member itself');
      if (member.id !== caller.id && member.passwordHash)
        throw forbidden(`${member.name} has a password, so only it can add credentials in its name`);
      return { status: 201, body: await work(change, member) };
    });
  }

  /** A subject is no secret, so only one of its tokens shows whose it is. */
  async function subjectOf(token: string): Promise<{ issuer: string; subject: string }> {
    const { issuer } = authenticator;
    if (!issuer) throw new QuaysideError('conflict', 'The gateway has no QUAYSIDE_OIDC_ISSUER');
    const { subject } = await issuer.verify(token.trim()).catch((error: unknown) => {
      // It is not the caller's own login that has failed.
      throw hasCode(error, 'unauthenticated') ? new QuaysideError('invalid_request', error.message) : error;
    });
    return { issuer: issuer.url, subject };
  }

  function list(query: Paging, memberId?: number): Promise<Page<api.Credential>> {
    const load = async (after: number, take: number): Promise<Credential[]> => {
      const where = { id: MoreThan(after), ...(memberId && { memberId }) };
      const credentials = await registry.store.manager.find(Credentials, {
        where,
        order: { id: 'ASC' },
        take,
      });
      await view.catchUp();
      return credentials;
    };
    const present = (credential: Credential): api.Credential =>
      presentCredential(credential, view.member(credential.memberId), view.member(credential.issuerId));
    return loadPage(query, load, ({ id }) => id, present);
  }

  return [
    route(
      {
        ...adding,
        path: `${base}/api-keys`,
        operationId: 'issueApiKey',
        summary: `Issue an API key for an application ${whoAdds}`,
        body: api.NewApiKey,
        responses: { 201: api.IssuedKey },
      },
      ({ caller, params, body }) =>
        add(caller, params.name, (change, member) => issueKey(change, member, caller, body)),
    ),
    route(
      {
        ...adding,
        path: `${base}/credentials/{id}/rotate`,
        operationId: 'rotateApiKey',
        summary: `Issue a key's successor, and let the old one work for a while ${whoAdds}`,
        body: api.KeyRotation,
        responses: { 201: api.IssuedKey },
      },
      ({ caller, params, body }) =>
        add(caller, params.name, async (change, member) =>
          rotateKey(change, member, caller, await findCredential(change, member, params.id), body),
        ),
    ),
    route(
      {
        ...adding,
        path: `${base}/certificates`,
        operationId: 'addCertificate',
        summary: `Let a TLS client certificate stand for a member ${whoAdds}`,
        body: api.NewCertificate,
        responses: { 201: api.Credential },
      },
      ({ caller, params, body }) =>
        add(caller, params.name, (change, member) =>
          addCredential(change, member, caller, draftCertificate(params.name, body)),
        ),
    ),
    route(
      {
        ...adding,
        path: `${base}/oidc-subjects`,
        operationId: 'addSubject',
        summary: `Let the OIDC issuer's tokens for a subject stand for a member ${whoAdds}`,
        body: api.NewSubject,
        responses: { 201: api.Credential },
      },
      async ({ caller, params, body }) => {
        // An unknown member is the first thing to be told, and needs no call to the issuer.
        view.memberNamed(params.name);
        const { issuer, subject } = await subjectOf(body.token);
        const draft = draftSubject(body.name, issuer, subject);
        return add(caller, params.name, (change, member) => addCredential(change, member, caller, draft));
      },
    ),
    route(
      {
        method: 'delete',
        path: `${base}/credentials/{id}`,
        operationId: 'revokeCredential',
        summary:
          'Revoke a credential, with its sessions, sockets and waiting calls (the member or an administrator)',
        access: 'member',
        responses: { 204: 'nothing' },
      },
      ({ caller, params }) =>
        registry.change(async (change) => {
          const member = await change.member(params.name);
          requireOneOf(caller, [member.id], 'the member itself');
          await revokeCredential(change, member, await findCredential(change, member, params.id), caller);
          return { status: 204 };
        }),
    ),
    route(
      {
        method: 'get',
        path: `${base}/credentials`,
        operationId: 'listCredentials',
        summary: "List a member's keys, certificates and OIDC subjects (the member or an administrator)",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.Credential) },
      },
      async ({ caller, params, query }) => {
        const { id } = view.memberNamed(params.name);
        requireOneOf(caller, [id], 'the member itself');
        return { status: 200, body: await list(query, id) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/credentials',
        operationId: 'listAllCredentials',
        summary: "List all members' keys, certificates and OIDC subjects",
        access: 'administrator',
        query: Paging,
        responses: { 200: PageOf(api.Credential) },
      },
      async ({ query }) => ({ status: 200, body: await list(query) }),
    ),
  ];
}
