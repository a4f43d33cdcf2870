import type { IncomingMessage } from 'node:http';
import { visitorName } from '../../../admin-service/registry/names.js';
import { type RawInput, route, type Route } from '../../../platform/http/route.js';
import { batchType, structuredType } from '../../../sdk/protocol/cloudevents-attributes.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import { unwrapEvents } from '../cloudevents/incoming.js';
import type { DoorServices } from '../services.js';
import { messageInput } from './message-input.js';
import { type Posting, type SendResponse, sendResponses, submitRequest } from './submitting.js';

const raw: RawInput = {
  content: {
    ...messageInput.content,
    [structuredType]: { schema: { type: 'object' } },
    [batchType]: { schema: { type: 'array', items: { type: 'object' } } },
  },
  headers: { ...messageInput.headers, 'ce-NAME': 'The attributes of a CloudEvent in binary mode' },
};

const sending = { method: 'post', raw, responses: sendResponses } as const;

export function sendingRoutes(services: DoorServices): Route[] {
  const { view, visitors, workshop } = services;

  function send(
    caller: Posting['caller'],
    channel: string,
    { request, signal }: { request: IncomingMessage; signal: Posting['signal'] },
  ): Promise<SendResponse> {
    const unwrap: Posting['unwrap'] = async (message) => {
      const posted = await unwrapEvents(workshop, request, message);
      // A visitor's limit counts requests.
      if (Array.isArray(posted) && view.member(caller.id).role === 'visitor')
        throw invalid('body', 'cannot be a batch when a visitor sends it');
      return posted;
    };
    return submitRequest(services, { caller, channel, request, signal, unwrap });
  }

  return [
    route(
      {
        ...sending,
        path: '/v1/channels/{channel}/messages',
        operationId: 'send',
        summary: 'Send a message, a CloudEvent or a batch of CloudEvents to a channel',
        access: 'member',
      },
      (call) => send(call.caller, call.params.channel, call),
    ),
    route(
      {
        ...sending,
        path: '/v1/members/{name}/messages',
        operationId: 'sendToMember',
        summary: "Send a message to a member's mailbox",
        access: 'member',
      },
      (call) => send(call.caller, mailboxName(call.params.name), call),
    ),
    route(
      {
        ...sending,
        path: '/v1/visitor/messages',
        operationId: 'sendAsVisitor',
        summary: 'Write to the administrator without being a member',
        access: 'anyone',
      },
      async (call) => {
        await visitors.admit(call.request.ip);
        const visitor = view.findMember(visitorName);
        if (!visitor) throw new Error('The registry has no visitor');
        return send(visitor, visitorName, call);
      },
    ),
  ];
}
