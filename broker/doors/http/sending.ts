import type { IncomingMessage } from 'node:http';
import { visitorName } from '../../../admin-service/registry/names.js';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { Sent } from '../../../sdk/protocol/api/messages.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import { limits } from '../../../sdk/protocol/limits.js';
import type { SendAnswer } from '../../../sdk/protocol/operations.js';
import { resultsOf } from '../../../sdk/protocol/results.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import type { DoorServices } from '../services.js';
import { messageInput, readMessage, type Store } from './message-input.js';

const sending = { method: 'post', raw: messageInput, responses: { 201: Sent, 202: Sent } } as const;

export function sendingRoutes({ attachments, authenticator, intake, view, visitors }: DoorServices): Route[] {
  async function send(
    { id, actingMember, session }: Pick<Caller, 'id' | 'actingMember' | 'session'>,
    channelName: string,
    request: IncomingMessage,
  ): Promise<{ status: 201 | 202; body: Sent }> {
    const sender = view.member(id);
    intake.checkRight(sender, view.channelNamed(channelName));
    const uploaded: string[] = [];
    const store: Store = async (bytes) => {
      const stored = await attachments.store(sender, bytes);
      uploaded.push(stored.id);
      return stored;
    };
    const reading =
      sender.role === 'visitor'
        ? readMessage(request, limits.visitorBodyBytes)
        : readMessage(request, limits.bodyBytes, store);
    let verdict: Promise<SendAnswer>;
    try {
      const { header, body } = await reading;
      // The ally may have left while the body was coming in.
      if (actingMember && session) await authenticator.check(session);
      const contents = { headers: [header], sizes: [body.length], bodies: body };
      verdict = intake.submit(view.member(id), view.channelNamed(channelName), contents, { actingMember });
    } catch (error) {
      // Otherwise each refused attempt would count against the sender's storage quota.
      await attachments.remove(uploaded);
      throw error;
    }
    const [result] = resultsOf(await verdict, 0);
    if (!result || result instanceof QuaysideError)
      throw result ?? new Error('The interceptor gave no verdict');
    return { status: result.status === 'published' ? 201 : 202, body: result };
  }

  return [
    route(
      {
        ...sending,
        path: '/v1/channels/{channel}/messages',
        operationId: 'send',
        summary: 'Send a message to a channel',
        access: 'member',
      },
      ({ caller, params, request }) => send(caller, params.channel, request),
    ),
    route(
      {
        ...sending,
        path: '/v1/members/{name}/messages',
        operationId: 'sendToMember',
        summary: "Send a message to a member's mailbox",
        access: 'member',
      },
      ({ caller, params, request }) => send(caller, mailboxName(params.name), request),
    ),
    route(
      {
        ...sending,
        path: '/v1/visitor/messages',
        operationId: 'sendAsVisitor',
        summary: 'Write to the administrator without being a member',
        access: 'anyone',
      },
      async ({ request }) => {
        await visitors.admit(request.ip);
        const visitor = view.findMember(visitorName);
        if (!visitor) throw new Error('The registry has no visitor');
        return send(visitor, visitorName, request);
      },
    ),
  ];
}
