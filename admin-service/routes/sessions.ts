import { route, type Route } from '../../platform/http/route.js';
import * as api from '../../sdk/protocol/api/members.js';
import { hasCode } from '../../sdk/protocol/errors.js';
import { findInvited, invite, setPassword } from '../registry/members.js';
import { forbidden, requirePassword } from '../registry/rights.js';
import { hashPassword } from '../sessions/passwords.js';
import { presentMember } from './members.js';
import type { AdminServices } from './services.js';

/** Logging in and out, and the ways to get a password. */
export function sessionRoutes({ registry, view, authenticator }: AdminServices): Route[] {
  return [
    route(
      {
        method: 'post',
        path: '/v1/sessions',
        operationId: 'logIn',
        summary: 'Log in, as oneself or to act as an alliance',
        access: 'anyone',
        body: api.Credentials,
        responses: { 201: api.Session },
      },
      async ({ body, request }) => {
        return { status: 201, body: await authenticator.logIn(body, request.ip ?? '') };
      },
    ),
    route(
      {
        method: 'post',
        path: '/v1/sessions/exchange',
        operationId: 'exchangeCredential',
        summary:
          'Log in with an API key, a client certificate or an OIDC token; the session ends when that does',
        access: 'member',
        body: api.Exchange,
        responses: { 201: api.Session },
      },
      async ({ caller, body }) => ({
        status: 201,
        body: await authenticator.exchange(caller, body.actingAs),
      }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/sessions/current',
        operationId: 'getOwnMember',
        summary: 'Show who is logged in',
        access: 'member',
        responses: { 200: api.OwnMember },
      },
      ({ caller }) => {
        const member = presentMember(view, view.member(caller.id), caller);
        return { status: 200, body: { ...member, actingMember: caller.actingMember?.name } };
      },
    ),
    route(
      {
        method: 'delete',
        path: '/v1/sessions/current',
        operationId: 'logOut',
        summary: 'Log out, and close the sockets of this session',
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller }) => {
        await authenticator.logOut(caller);
        return { status: 204 };
      },
    ),
    route(
      {
        method: 'put',
        path: '/v1/members/{name}/password',
        operationId: 'changePassword',
        summary:
          "Change one's own password, which ends one's sessions and, unless they are kept, credentials",
        access: 'member',
        body: api.PasswordChange,
        responses: { 204: 'nothing' },
      },
      async ({ caller, params, body, request }) => {
        requirePassword(caller);
        if (view.memberNamed(params.name).id !== caller.id) {
          throw forbidden('Members change only their own password; an administrator can issue an invitation');
        }
        await authenticator
          .checkPassword(caller.name, body.currentPassword, request.ip ?? '')
          .catch((error: unknown) => {
            throw hasCode(error, 'unauthenticated') ? forbidden('currentPassword is wrong') : error;
          });
        const passwordHash = await hashPassword(body.password);
        await authenticator.changeByPassword(caller, async (change) =>
          setPassword(change, await change.memberById(caller.id), passwordHash, body),
        );
        return { status: 204 };
      },
    ),
    route(
      {
        method: 'post',
        path: '/v1/members/{name}/invitation',
        operationId: 'inviteMember',
        summary: 'Issue a new invitation, for a member that has lost its password',
        access: 'administrator',
        responses: { 201: api.Invitation },
      },
      async ({ caller, params }) => {
        const body = await authenticator.changeByPassword(caller, async (change) =>
          invite(change, await change.member(params.name)),
        );
        return { status: 201, body };
      },
    ),
    route(
      {
        method: 'post',
        path: '/v1/invitations/accept',
        operationId: 'acceptInvitation',
        summary: 'Choose a password with a one-time invitation',
        access: 'anyone',
        body: api.InvitationAcceptance,
        responses: { 200: api.Member },
      },
      async ({ body }) => {
        // Looked up twice, so that a stranger's guess costs neither a hash nor the registry's lock.
        await findInvited(registry.store.manager, body.invitation);
        const passwordHash = await hashPassword(body.password);
        const member = await registry.change(async (change) => {
          const invited = await findInvited(change.manager, body.invitation);
          await setPassword(change, invited, passwordHash);
          return invited;
        });
        return { status: 200, body: presentMember(view, member) };
      },
    ),
  ];
}
