import type { Response } from 'express';
import Type from 'typebox';
import { Call, defaultTimeoutMs } from '../../../sdk/protocol/call.js';
import { Caller } from '../../../sdk/protocol/caller.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import type { Header } from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import type { DoorServices } from '../services.js';
import { type Posting, type SendResponse, submitRequest } from './submitting.js';

type SentAlone = Exclude<SendResponse, { status: 200 }>;

interface Calling extends Omit<Posting, 'unwrap'> {
  response: Response;
  /** For a door that may fail to put the replies into its response. */
  hasPassedOn?: () => boolean;
}

export const TimeoutSeconds = Type.Optional(
  Type.Number({
    minimum: 0.001,
    maximum: limits.timeoutMs / 1000,
    description: `${defaultTimeoutMs / 1000} unless given`,
  }),
);

export function timeoutOf({ timeoutSeconds }: { timeoutSeconds?: number }): number {
  return timeoutSeconds === undefined ? defaultTimeoutMs : Math.round(timeoutSeconds * 1000);
}

/** Sends the one message that an HTTP request holds, as a request or a reply. `labels` is called once it has been read. */
export async function submitLabelled(
  services: DoorServices,
  posting: Omit<Posting, 'unwrap'>,
  labels: () => Pick<Header, 'request' | 'reply'>,
): Promise<SentAlone> {
  const unwrap: Posting['unwrap'] = ({ header, body }) =>
    Promise.resolve({ header: { ...header, ...labels() }, body });
  return (await submitRequest(services, { ...posting, unwrap })) as SentAlone;
}

/**
 * Sends what an HTTP request holds as a synchronous request, and returns the call once it has ended.
 * Its replies count as taken only if the whole response is written; otherwise they go to the mailbox.
 */
export async function makeCall(
  services: DoorServices,
  posting: Calling,
  awaits: 'first' | 'all',
  timeoutMs: number,
): Promise<Call> {
  const { deliveries, view } = services;
  // Only a gather can fail after replies have come.
  const { response, hasPassedOn = () => awaits === 'first' || response.statusCode === 200 } = posting;
  const { id, name } = view.member(posting.caller.id);
  const caller = new Caller(mailboxName(name), (collection) => deliveries.collectReplies(id, collection));

  // The time counts from when the body, with its attachments, has been read.
  const call = await new Promise<Call>((resolve, reject) => {
    const sending = submitLabelled(services, posting, () => {
      if (response.closed) throw clientLeft();
      const begun = new Call(awaits, timeoutMs);
      const address = { ...caller.open(begun), deadline: Date.now() + timeoutMs };
      // An OIDC token is short-lived, and need only have been good when the request was sent.
      const grounds = { ...posting.caller, tokenExpiresAt: undefined };
      const unwatch = services.authenticator.watch(grounds, () => begun.end(loggedOut()));
      response.once('close', () => {
        unwatch();
        begun.end(clientLeft());
        const hasLostReplies = !hasPassedOn() && begun.replies.length > 0;
        caller.close(address, response.writableFinished && !hasLostReplies ? 'taken' : 'declined');
      });
      begun.follow(sending.then(({ body }) => body));
      resolve(begun);
      return { request: { address, waits: awaits === 'all' || undefined } };
    });
    sending.catch(reject);
  });
  await call.ended;
  return call;
}

function loggedOut(): QuaysideError {
  return new QuaysideError('closed', 'The session or credential has ended; a reply will go to the mailbox');
}

function clientLeft(): QuaysideError {
  return new QuaysideError('closed', 'The client has left');
}
