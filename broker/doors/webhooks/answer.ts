import { unescape } from 'node:querystring';
import { headerOf, type OutboundAnswer } from '../../../platform/outbound/client.js';
import { retryAfterMs } from '../../../platform/outbound/retry-after.js';
import type { Envelope } from '../../../sdk/protocol/api/messages.js';
import type { WebhookAttempt } from '../../../sdk/protocol/api/webhooks.js';
import type { Header } from '../../../sdk/protocol/header.js';
import { noReason } from '../../../sdk/protocol/text.js';

/** What a server, or a proxy in front of it, says when it would have taken no message at all. */
const unavailableStatuses = [429, 502, 503, 504];
/** These find fault with the request itself, so that another attempt would get the same. */
const refusalStatuses = [400, 409, 422];
/** By Standard Webhooks, this asks for no more requests. */
const goneStatus = 410;

export interface Reply {
  contentType: string;
  body: Buffer;
  isError: boolean;
  /** Stored already, in the member's name. */
  attached?: Pick<Header, 'attachments' | 'headers'>;
}

/** `failed` counts against the message, while `unavailable` is like a receiver that is absent. */
export interface Verdict {
  outcome: Exclude<WebhookAttempt['outcome'], 'pending'>;
  error?: string;
  retryAfterMs?: number;
  /** The endpoint is not to be called again until its member has set it anew. */
  isGone?: boolean;
  /** To be sent before the message is acknowledged. */
  reply?: Reply;
}

export function readAnswer({ status, headers, body }: OutboundAnswer): Verdict {
  if (status >= 200 && status < 300) return { outcome: 'acknowledged' };
  const reason = unescape(headerOf(headers, 'quayside-reason'));
  if (headerOf(headers, 'quayside-verdict') === 'reject')
    return { outcome: 'rejected', error: reason || noReason };
  const detail = status < 400 ? 'redirects are not followed' : body.toString().trim();
  const isGone = status === goneStatus;
  return {
    isGone,
    outcome: isGone || unavailableStatuses.includes(status) ? 'unavailable' : 'failed',
    error: reason || `The endpoint answered ${status}${detail && `: ${detail}`}`,
    retryAfterMs: retryAfterMs(headers),
  };
}

/** The same for an answer to one message. If that is a request, the answer is its reply, unless 202 promises one. */
export function readAnswerTo({ request }: Envelope, answer: OutboundAnswer): Verdict {
  const verdict = readAnswer(answer);
  const { status, headers, body } = answer;
  if (!request || status === 202) return verdict;
  const content = { contentType: headerOf(headers, 'content-type') || 'application/octet-stream', body };
  if (verdict.outcome === 'acknowledged') return { ...verdict, reply: { ...content, isError: false } };

  // A caller who waits is better served by any error than by further attempts.
  const isProvidersError = request.synchronous
    ? status >= 400 && !concernsCredentials(answer)
    : refusalStatuses.includes(status);
  const isFailure = verdict.outcome === 'failed' || verdict.isGone === true;
  if (!isFailure || !isProvidersError) return verdict;
  const { error = '' } = verdict;
  const reply = body.length > 0 ? { ...content, isError: true } : errorReply(error);
  return { outcome: 'acknowledged', error, reply };
}

/** The gateway's credentials are none of a requester's business. */
export function concernsCredentials({ status }: OutboundAnswer): boolean {
  return [401, 403, 407].includes(status);
}

export function errorReply(text: string): Reply {
  return { contentType: 'text/plain; charset=utf-8', body: Buffer.from(text), isError: true };
}
