import { unescape } from 'node:querystring';
import { headerOf, type OutboundAnswer } from '../../../platform/outbound/client.js';
import { retryAfterMs } from '../../../platform/outbound/retry-after.js';
import type { WebhookAttempt } from '../../../sdk/protocol/api/webhooks.js';
import { noReason } from '../../../sdk/protocol/text.js';

/** What a server, or a proxy in front of it, says when it would have taken no message at all. */
const unavailableStatuses = [429, 502, 503, 504];

/** `failed` counts against the message, while `unavailable` is like a receiver that is absent. */
export interface Verdict {
  outcome: WebhookAttempt['outcome'];
  error?: string;
  retryAfterMs?: number;
}

export function readAnswer({ status, headers, body }: OutboundAnswer): Verdict {
  if (status >= 200 && status < 300) return { outcome: 'acknowledged' };
  const reason = unescape(headerOf(headers, 'quayside-reason'));
  if (headerOf(headers, 'quayside-verdict') === 'reject')
    return { outcome: 'rejected', error: reason || noReason };
  const detail = status < 400 ? 'redirects are not followed' : body.toString().trim();
  return {
    outcome: unavailableStatuses.includes(status) ? 'unavailable' : 'failed',
    error: reason || `The endpoint answered ${status}${detail && `: ${detail}`}`,
    retryAfterMs: retryAfterMs(headers),
  };
}
