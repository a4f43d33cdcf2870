import { hash } from 'node:crypto';
import { type FeedEntry, feedJob, readIn } from '../../../extensions/feeds/jobs.js';
import type { Performer } from '../../../extensions/task.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import type { Header } from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { toText } from '../../../sdk/protocol/text.js';
import type { IncomingContents } from '../http/message-input.js';
import type { Posted } from '../http/submitting.js';

const longestId = 2000;

/** Names one version of an entry, or with `ignoreUpdates` the entry itself. */
export function keyOf({ identity, updated = '' }: FeedEntry, ignoreUpdates = false): string {
  // One moment can be written in many ways.
  const moment = /(Z|[+-]\d\d:\d\d)$/i.test(updated) ? Date.parse(updated) || updated : updated;
  return hash('sha256', JSON.stringify(ignoreUpdates ? [identity] : [identity, moment]), 'base64url');
}

/** Only what identifies the entry is copied, since administrators can see a header. What is `given` adds to it. */
export function entryMessage(entry: FeedEntry, key: string, given: Partial<Header>): IncomingContents {
  const headers = { ...given.headers };
  if (entry.id !== undefined) headers['entry-id'] = toText(entry.id, longestId);
  if (entry.updated !== undefined) headers['entry-updated'] = toText(entry.updated, 64);
  const type = given.type ?? toText(entry.category ?? 'feed.entry', limits.fieldLength);
  const header = { ...given, contentType: entry.contentType, type, idempotencyKey: `entry ${key}`, headers };
  return { header, body: entry.body };
}

/** The message of a posted Atom entry, or those of a posted feed. */
export async function unwrapEntries(
  workshop: Performer,
  { header, body }: IncomingContents,
): Promise<Posted> {
  const { isEntry, entries } = await readIn(workshop, feedJob, { body, contentType: header.contentType });
  if (!isEntry && header.attachments) throw invalid('attachment', 'cannot be sent with a whole feed');
  const messages = entries.map((entry) => ({
    ...entryMessage(entry, keyOf(entry), header),
    name: entry.id?.slice(0, limits.fieldLength),
  }));
  return isEntry ? (messages[0] ?? []) : messages;
}
