import type { Sql } from '../../platform/database.js';
import type { RouterMark } from '../../sdk/protocol/api/router.js';
import type { Enabled, Recorded } from '../built-in.js';
import { keepDeadLetters, type NewDeadLetter } from './dead-letter-store.js';
import { recordTurns, type Turn, turnsOf } from './records.js';
import type { Settings } from './settings.js';

/** Stores what the marks say, in the transaction that publishes the messages and forwards their copies. */
export async function recordVerdicts(
  sql: Sql,
  verdicts: Recorded[],
  { channelId, settings }: Enabled<Settings>,
): Promise<void> {
  const turns: Turn[] = [];
  const letters: NewDeadLetter[] = [];
  for (const { published, redrivenTo, sender, senderId, sentAt, stream, number } of verdicts) {
    if (!published || redrivenTo !== undefined) continue;
    let end = 0;
    published.headers.forEach(({ marks: { router, ...marks } = {}, ...header }, index) => {
      const mark = router as RouterMark;
      const stamps = {
        sender,
        senderId,
        sentAt,
        stream,
        number: number + index,
        headers: [{ ...header, marks }],
      };
      const body = published.bodies.subarray(end, (end += published.sizes[index] ?? 0));
      turns.push(...turnsOf(stamps, mark));
      if (mark.deadLetter === undefined || !mark.kept) return;
      letters.push({
        stamps,
        body,
        reason: mark.deadLetter,
        routedTo: mark.to.map(({ service }) => service),
      });
    });
  }
  await Promise.all([recordTurns(sql, channelId, settings, turns), keepDeadLetters(sql, channelId, letters)]);
}
