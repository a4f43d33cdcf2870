import { unescape } from 'node:querystring';
import type { AnswerHead, OutboundAnswer } from '../../../platform/outbound/client.js';
import type { WebhookAttempt } from '../../../sdk/protocol/api/webhooks.js';
import { noReason } from '../../../sdk/protocol/text.js';

const longestRetryAfterMs = 3_600_000;
/** What a server, or a proxy in front of it, says when it would have taken no message at all. */
const unavailableStatuses = [429, 502, 503, 504];

/** `failed` counts against the message, while `unavailable` is like a receiver that is absent. */
export interface Verdict {
  outcome: WebhookAttempt['outcome'];
  error?: string;
  retryAfterMs?: number;
}

export function readAnswer(answer: OutboundAnswer): Verdict {
  const { status, body } = answer;
  if (status >= 200 && status < 300) return { outcome: 'acknowledged' };
  const reason = unescape(headerOf(answer, 'quayside-reason'));
  if (headerOf(answer, 'quayside-verdict') === 'reject')
    return { outcome: 'rejected', error: reason || noReason };
  const detail = status < 400 ? 'redirects are not followed' : body.toString().trim();
  return {
    outcome: unavailableStatuses.includes(status) ? 'unavailable' : 'failed',
    error: reason || `The endpoint answered ${status}${detail && `: ${detail}`}`,
    retryAfterMs: retryAfterMs(headerOf(answer, 'retry-after')),
  };
}

/** Seconds, or an HTTP date. The oldest form of those does not say that it is in GMT. */
export function retryAfterMs(value: string, now = Date.now()): number | undefined {
  const isSeconds = /^\d+(\.\d+)?$/.test(value);
  const wait = isSeconds ? Number(value) * 1000 : Date.parse(value.replace(/(?<= \d{4})$/, ' GMT')) - now;
  return wait > 0 ? Math.min(wait, longestRetryAfterMs) : undefined;
}

function headerOf({ headers }: AnswerHead, name: string): string {
  return [headers[name]].flat()[0]?.trim() ?? '';
}
