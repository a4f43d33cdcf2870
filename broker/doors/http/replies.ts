import Type from 'typebox';
import { route, type Route } from '../../../platform/http/route.js';
import { jsonBody } from '../../../platform/json-body.js';
import { Identifier, Input } from '../../../sdk/protocol/api/common.js';
import { Base64, GatheredReplies, ReplyMessage, Sent } from '../../../sdk/protocol/api/messages.js';
import { type Answer, providerError } from '../../../sdk/protocol/call.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import { track } from '../../journal/tracking.js';
import { prepareReply } from '../../replies/reply.js';
import type { DoorServices } from '../services.js';
import { makeCall, submitLabelled, timeoutOf, TimeoutSeconds } from './calling.js';
import { messageInput } from './message-input.js';
import { requireMessage } from './tracking.js';

const posting = { method: 'post', access: 'member', raw: messageInput } as const;
const sent = { 201: Sent, 202: Sent };

const Waiting = Input({
  timeoutSeconds: TimeoutSeconds,
  base64: Base64,
});

export const ReplyKind = Input({
  error: Type.Optional(Type.Boolean({ description: 'The body says what went wrong' })),
  interim: Type.Optional(Type.Boolean({ description: 'More is to come' })),
});

export function replyRoutes(services: DoorServices): Route[] {
  function routesAt(
    base: string,
    suffix: string,
    channelOf: (params: { channel?: string; name?: string }) => string,
  ): Route[] {
    return [
      route(
        {
          ...posting,
          path: `${base}/request`,
          operationId: `request${suffix}`,
          summary: 'Send a request, and wait for its first reply',
          query: Waiting,
          responses: { 200: ReplyMessage },
        },
        async ({ params, query, ...http }) => {
          const call = await makeCall(
            services,
            { ...http, channel: channelOf(params) },
            'first',
            timeoutOf(query),
          );
          const reply = call.firstReply();
          if (reply.reply?.isError) throw providerError(reply);
          return { status: 200, body: present(reply, query.base64) };
        },
      ),
      route(
        {
          ...posting,
          path: `${base}/ask`,
          operationId: `ask${suffix}`,
          summary: 'Send a request whose replies come later, to the mailbox or to the channel replyTo',
          query: Input({ replyTo: Type.Optional(Identifier) }),
          responses: sent,
        },
        ({ params, query: { replyTo }, ...http }) =>
          submitLabelled(services, { ...http, channel: channelOf(params) }, () => ({ request: { replyTo } })),
      ),
    ];
  }

  return [
    ...routesAt('/v1/channels/{channel}', '', ({ channel = '' }) => channel),
    ...routesAt('/v1/members/{name}', 'OfMember', ({ name = '' }) => mailboxName(name)),
    route(
      {
        ...posting,
        path: '/v1/channels/{channel}/gather',
        operationId: 'gather',
        summary: 'Ask all readers, and wait until each has answered or the time is up',
        query: Waiting,
        responses: { 200: GatheredReplies },
      },
      async ({ params: { channel }, query, ...http }) => {
        const call = await makeCall(services, { ...http, channel }, 'all', timeoutOf(query));
        const { errors, silent } = await call.shortfall(async (id) =>
          track(services, id, await requireMessage(services, id)),
        );
        errors.push(...call.replies.filter(({ reply }) => reply?.isError).map(providerError));
        const replies = call.replies.filter(({ reply }) => !reply?.isError);
        const body = {
          replies: replies.map((reply) => present(reply, query.base64)),
          errors: errors.map(({ code, message, details }) => ({
            code,
            detail: message,
            recipient: details.recipient,
          })),
          silent,
        };
        return { status: 200, body };
      },
    ),
    route(
      {
        ...posting,
        path: '/v1/messages/{id}/reply',
        operationId: 'reply',
        summary: 'Reply to a request that the caller has received, or to a reply',
        query: ReplyKind,
        responses: sent,
      },
      async ({ params: { id }, query, ...http }) => {
        const kind = { isError: query.error, isInterim: query.interim };
        const { channel, answerables, terms } = await prepareReply(services, http.caller.id, id, kind);
        return submitLabelled(services, { ...http, channel, answerables }, () => ({ reply: terms }));
      },
    ),
  ];
}

function present({ body, ...description }: Answer, base64: boolean | undefined): ReplyMessage {
  return { ...description, ...jsonBody(body, base64) };
}
