import type { FeedEntry } from '../../../extensions/feeds/jobs.js';
import type { Sql } from '../../../platform/database.js';
import { messageOf, QuaysideError } from '../../../sdk/protocol/errors.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { idsPerNotice, type Notice } from '../../../sdk/protocol/notices.js';
import { toText } from '../../../sdk/protocol/text.js';
import { backOffMs } from '../../../sdk/protocol/waiting.js';
import { postNotices } from '../../journal/notices.js';
import { submitSeries } from '../series.js';
import type { DoorServices } from '../services.js';
import { entryMessage, keyOf } from './entries.js';
import { FeedRefusal, type Fetched, fetchPage } from './fetching.js';
import { type FeedRow, findFeed } from './polled-feeds.js';
import { markSeen, notePresent, seenAmong } from './seen-entries.js';

const mostPages = 10;
const failuresBeforeNotice = 3;
const longestBackOffMs = 3_600_000;

/**
 * One poll of a feed. An entry is marked as seen only after it is published, and its idempotency key covers the gap,
 * so a poll can be broken off anywhere, or even run twice.
 */
export class Poll {
  constructor(
    private readonly services: DoorServices,
    private readonly feed: FeedRow,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<void> {
    const { intake, view } = this.services;
    let page: Fetched | undefined;
    try {
      intake.checkRight(view.member(this.feed.memberId), view.channel(this.feed.channelId));
      page = await fetchPage(this.services, this.feed, this.signal);
      if (page) await this.take(page);
    } catch (error) {
      if (!this.signal.aborted) await this.recordFailure(error);
      return;
    }
    await this.recordSuccess(page?.conditions ?? this.feed.conditions);
  }

  private async take(page: Fetched): Promise<void> {
    const { database } = this.services;
    const { id, revision, settings, succeededAt } = this.feed;
    const { unseen, hasGap } = await this.unseenFrom(page, succeededAt ? mostPages : 1);
    const current = await findFeed(database, this.feed);
    if (current?.id !== id || current.revision !== revision) return;
    if (succeededAt || !settings.skipExisting) await this.publish(unseen);
    if (succeededAt && hasGap && unseen.length > 0) await this.tellOfGap();
    // With every version, so that a change of `ignoreUpdates` repeats nothing.
    const present = page.entries.flatMap(keysOf);
    await markSeen(database, id, present);
    await notePresent(database, id, present);
  }

  /** Oldest first. If a whole page is new, more may have come than it holds, so the older pages are read too. */
  private async unseenFrom(first: Fetched, pages: number): Promise<{ unseen: FeedEntry[]; hasGap: boolean }> {
    const { url, ignoreUpdates } = this.feed.settings;
    let { entries } = first;
    let next = (await this.newestSeen(first)) < 0 ? first.next : undefined;
    for (let read = 1; read < pages && next?.startsWith(`${new URL(url).origin}/`); read++) {
      const page = await fetchPage(this.services, this.feed, this.signal, next);
      if (!page) break;
      // What lies before an entry that was seen is from before the first poll, or has been forgotten.
      const newest = await this.newestSeen(page);
      entries = [...page.entries.slice(newest + 1), ...entries];
      next = newest < 0 ? page.next : undefined;
    }
    const byKey = new Map(entries.map((entry) => [keyOf(entry, ignoreUpdates), entry]));
    const seen = await seenAmong(this.services.database, this.feed.id, [...byKey.keys()]);
    const unseen = [...byKey].flatMap(([key, entry]) => (seen.has(key) ? [] : [entry]));
    return { unseen, hasGap: next !== undefined };
  }

  /** Its place, or -1. An update never counts as seen, since it moves an old entry ahead of new ones. */
  private async newestSeen({ entries }: Fetched): Promise<number> {
    const versions = entries.map((entry) => keyOf(entry));
    const seen = await seenAmong(this.services.database, this.feed.id, versions);
    return versions.findLastIndex((version) => seen.has(version));
  }

  private async publish(entries: FeedEntry[]): Promise<void> {
    const { database, view } = this.services;
    const { id, memberId, channelId, settings } = this.feed;
    const messages = entries.map((entry) => {
      // A URI names an entry everywhere. An id such as 17 means something else in the publisher's next feed.
      const key = URL.canParse(entry.identity) ? keyOf(entry) : `${id} ${keyOf(entry)}`;
      return entryMessage(entry, key, { type: settings.type ?? undefined });
    });
    const series = { sender: view.member(memberId), channel: view.channel(channelId), signal: this.signal };
    let done = 0;
    for await (const results of submitSeries(this.services, series, messages)) {
      const batch = entries.slice(done, (done += results.length));
      // A conflict means that the entry was published before, in other bytes.
      const refusals = results.flatMap((error, index) =>
        error instanceof QuaysideError && error.code !== 'idempotency_conflict' ? [{ error, index }] : [],
      );
      await database.transaction(async (sql) => {
        await markSeen(sql, id, batch.flatMap(keysOf));
        await sql.query(
          'UPDATE polled_feeds SET published = published + $2, rejected = rejected + $3 WHERE id = $1',
          [id, results.length - refusals.length, refusals.length],
        );
        if (!refusals[0]) return;
        const ids = refusals.slice(0, idsPerNotice).flatMap(({ index }) => batch[index]?.id ?? []);
        const about = {
          count: refusals.length,
          entries: ids.map((text) => toText(text, limits.fieldLength)),
        };
        const body = { channel: series.channel.name, ...about, reason: refusals[0].error.message };
        await this.tell(sql, { type: 'quayside.feed.rejected', body });
      });
      this.signal.throwIfAborted();
    }
  }

  private async recordSuccess(conditions: Record<string, string>): Promise<void> {
    await this.services.database.query(
      `UPDATE polled_feeds SET polled_at = now(), succeeded_at = now(), failures = 0, error = NULL, conditions = $3,
         due_at = now() + $4 * interval '1 s' WHERE id = $1 AND revision = $2`,
      [this.feed.id, this.feed.revision, conditions, this.feed.settings.intervalSeconds],
    );
  }

  private async recordFailure(cause: unknown): Promise<void> {
    const { id, revision, channelId, settings } = this.feed;
    const failures = this.feed.failures + 1;
    const error = toText(messageOf(cause), limits.reasonLength);
    const intervalMs = settings.intervalSeconds * 1000;
    const askedMs = cause instanceof FeedRefusal ? cause.retryAfterMs : undefined;
    const waitMs = Math.max(intervalMs, backOffMs(failures, intervalMs, longestBackOffMs), askedMs ?? 0);
    await this.services.database.transaction(async (sql) => {
      const changed = await sql.query(
        `UPDATE polled_feeds SET polled_at = now(), failures = $3, error = $4, due_at = now() + $5 * interval '1 ms'
         WHERE id = $1 AND revision = $2 AND failures < $3 RETURNING id`,
        [id, revision, failures, error, waitMs],
      );
      if (changed.length === 0 || failures !== failuresBeforeNotice) return;
      const body = { channel: this.services.view.channel(channelId).name, failures, error };
      await this.tell(sql, { type: 'quayside.feed.failing', body });
    });
  }

  private tellOfGap(): Promise<void> {
    const { database, view } = this.services;
    const reason = `An older page is withheld, on another server, or over ${mostPages} pages back`;
    const body = { channel: view.channel(this.feed.channelId).name, reason };
    return database.transaction((sql) => this.tell(sql, { type: 'quayside.feed.gap', body }));
  }

  private tell(sql: Sql, notice: Notice): Promise<void> {
    return postNotices(sql, [{ to: { memberId: this.feed.memberId }, notice }]);
  }
}

function keysOf(entry: FeedEntry): string[] {
  return [keyOf(entry), keyOf(entry, true)];
}
