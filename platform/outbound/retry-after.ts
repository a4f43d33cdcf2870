import { type AnswerHead, headerOf } from './client.js';

const longestMs = 3_600_000;

/** How long an answer asks its caller to wait, in seconds or by a date; at most an hour. */
export function retryAfterMs(headers: AnswerHead['headers'], now = Date.now()): number | undefined {
  const value = headerOf(headers, 'retry-after');
  // The oldest form of HTTP date ends with the year, and does not say that it is in GMT.
  const date = value.replace(/(?<= \d{4})$/, ' GMT');
  const wait = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(date) - now;
  return wait > 0 ? Math.min(wait, longestMs) : undefined;
}
