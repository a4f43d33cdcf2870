import type { IncomingMessage } from 'node:http';
import Type from 'typebox';
import type { Member } from '../../../admin-service/registry/entities.js';
import type { Caller } from '../../../platform/http/route.js';
import { Sent } from '../../../sdk/protocol/api/messages.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { onlyResultOf } from '../../../sdk/protocol/results.js';
import type { Attachments } from '../../attachments.js';
import type { Answerables } from '../../replies/received.js';
import { type Series, submitSeries } from '../series.js';
import type { DoorServices } from '../services.js';
import { type IncomingContents, readMessage, type Store } from './message-input.js';

/** One of several messages. An error gives its `name`, or else its place in the list. */
type Listed = IncomingContents & { name?: string };

/** What a request holds: one message, or a list of messages without attachments. */
export type Posted = IncomingContents | Listed[];

export interface Posting {
  caller: Pick<Caller, 'id' | 'actingMember' | 'session' | 'credential'>;
  channel: string;
  request: IncomingMessage;
  signal: () => AbortSignal;
  /** For a reply: what it answers. */
  answerables?: Answerables;
  /** For a request that is neither a raw body nor a form. */
  read?: (store: Store) => Promise<IncomingContents>;
  /** Takes the messages out of the format that they came in. */
  unwrap: (message: IncomingContents) => Promise<Posted>;
}

export const sendResponses = { 200: Type.Object({ items: Type.Array(Sent) }), 201: Sent, 202: Sent };

export type SendResponse =
  { status: 200; body: { items: Sent[] } } | { status: 201; body: Sent } | { status: 202; body: Sent };

const mostErrors = 100;

/** Reads a request, and sends what it holds. */
export async function submitRequest(services: DoorServices, posting: Posting): Promise<SendResponse> {
  const { attachments, authenticator, intake, view } = services;
  const { caller, request } = posting;
  const { id, actingMember, session, credential } = caller;
  const sender = view.member(id);
  intake.checkRight(sender, view.channelNamed(posting.channel));
  const { read = (store) => readPlain(request, sender, store) } = posting;
  const submitted = await withUploads(attachments, sender, async (store) => {
    const posted = await posting.unwrap(await read(store));
    // While the body was coming in, the ally may have left, or the credential been revoked.
    if (actingMember ?? credential)
      await authenticator.check({ session: actingMember && session, credential });
    const channel = view.channelNamed(posting.channel);
    if (Array.isArray(posted))
      return submitAll(services, { sender, channel, actingMember, signal: posting.signal() }, posted);
    const contents = { headers: [posted.header], sizes: [posted.body.length], bodies: posted.body };
    const origin = { actingMember, answerables: posting.answerables };
    // Not awaited here: a message whose verdict fails may be published nonetheless, and needs its attachments.
    return { verdict: intake.submit(view.member(id), channel, contents, origin) };
  });
  if (!('verdict' in submitted)) return submitted;
  const result = onlyResultOf(await submitted.verdict);
  return { status: result.status === 'published' ? 201 : 202, body: result };
}

function readPlain(request: IncomingMessage, sender: Member, store: Store): Promise<IncomingContents> {
  return sender.role === 'visitor'
    ? readMessage(request, limits.visitorBodyBytes)
    : readMessage(request, limits.bodyBytes, store);
}

/** Removes what `work` has stored if it throws. Otherwise each refused attempt would count against the sender's quota. */
export async function withUploads<Result>(
  attachments: Attachments,
  sender: Member,
  work: (store: Store) => Promise<Result>,
): Promise<Result> {
  const uploaded: string[] = [];
  try {
    return await work(async (bytes) => {
      const stored = await attachments.store(sender, bytes);
      uploaded.push(stored.id);
      return stored;
    });
  } catch (error) {
    await attachments.remove(uploaded);
    throw error;
  }
}

/** Any refusal makes the answer an error, since senders of batches take a 2xx to mean that all is well. */
async function submitAll(services: DoorServices, series: Series, messages: Listed[]): Promise<SendResponse> {
  const results: (Sent | QuaysideError)[] = [];
  for await (const batch of submitSeries(services, series, messages)) results.push(...batch);
  const refusals = results.flatMap((error, index) =>
    error instanceof QuaysideError ? [{ error, index }] : [],
  );
  const [first] = refusals;
  if (!first) return { status: 200, body: { items: results as Sent[] } };
  const detail = `${refusals.length} of ${results.length} messages were refused, and any others taken. The first: ${first.error.message}`;
  throw new QuaysideError(first.error.code, detail, {
    ...first.error.details,
    count: refusals.length,
    errors: refusals.slice(0, mostErrors).map(({ error, index }) => {
      return { field: messages[index]?.name ?? String(index), message: error.message };
    }),
  });
}
