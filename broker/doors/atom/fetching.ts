import { type Feed, feedJob, readIn } from '../../../extensions/feeds/jobs.js';
import { headerOf, type OutboundAnswer } from '../../../platform/outbound/client.js';
import { retryAfterMs } from '../../../platform/outbound/retry-after.js';
import { messageOf } from '../../../sdk/protocol/errors.js';
import { MiB } from '../../../sdk/protocol/limits.js';
import type { Core } from '../../core.js';

import { type FeedRow, vaultPlace } from './polled-feeds.js';

const accept = 'application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.1';
const requestLimits = { timeoutMs: 30_000, maxBytes: 4 * MiB };
/** A publisher need not serve its archives, and may say so in any of these ways (RFC 5005). */
const withheld = [403, 404, 410];

/** The feed's server has answered, but not with a feed. */
export class FeedRefusal extends Error {
  readonly retryAfterMs: number | undefined;

  constructor(answer: OutboundAnswer) {
    const location = headerOf(answer.headers, 'location');
    const advice = location && `; redirects are not followed, and this one is to ${location}`;
    super(`The feed's server answered ${answer.status}${advice}`);
    this.retryAfterMs = retryAfterMs(answer.headers);
  }
}

export interface Fetched extends Feed {
  /** The headers that would make the same request conditional. */
  conditions: Record<string, string>;
}

/** Fetches a feed's first page, or the older one at `url`. Undefined if the first is unchanged, or the older withheld. */
export async function fetchPage(
  { outbound, vault, workshop }: Core,
  feed: FeedRow,
  signal: AbortSignal,
  url = feed.settings.url,
): Promise<Fetched | undefined> {
  const isFirst = url === feed.settings.url;
  const conditions = isFirst ? feed.conditions : {};
  const headers: Record<string, string> = { accept, ...conditions };
  if (feed.credentials) headers.authorization = await vault.open(vaultPlace(feed), feed.credentials);
  const tls = feed.settings.caCertificate ? { ca: feed.settings.caCertificate } : undefined;
  const answer = await outbound.request({ method: 'GET', url, headers, tls, signal, ...requestLimits });
  if (answer.status === 304 && Object.keys(conditions).length > 0) return undefined;
  if (!isFirst && withheld.includes(answer.status)) return undefined;
  if (answer.status !== 200) throw new FeedRefusal(answer);

  // Subscribers see the base, and a query often holds a secret.
  const { origin, pathname } = new URL(url);
  const document = {
    body: answer.body,
    contentType: headerOf(answer.headers, 'content-type'),
    url: origin + pathname,
  };
  const page = await readIn(workshop, feedJob, document).catch((cause: unknown) => {
    throw new Error(messageOf(cause).replace(/^body /, 'The feed '), { cause });
  });
  return { ...page, conditions: conditionsFor(answer) };
}

function conditionsFor(answer: OutboundAnswer): Record<string, string> {
  const tag = headerOf(answer.headers, 'etag');
  const modified = headerOf(answer.headers, 'last-modified');
  // The time has whole seconds, so it would hide a further change within the second of this answer.
  const isSettled = modified !== '' && modified !== headerOf(answer.headers, 'date');
  return { ...(tag && { 'if-none-match': tag }), ...(isSettled && { 'if-modified-since': modified }) };
}
