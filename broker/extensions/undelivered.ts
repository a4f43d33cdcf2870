import type { Aside } from '../../extensions/built-in.js';
import type { Sql } from '../../platform/database.js';
import type { Fate } from '../delivery/non-deliveries.js';
import { idsOf } from '../journal/entry.js';
import { postNotices, Tally } from '../journal/notices.js';
import { failureCode, unanswered } from '../replies/failures.js';

export async function tellUndelivered(
  sql: Sql,
  channel: string,
  messages: Aside['stamps'][],
  fate: Fate,
): Promise<void> {
  const tally = new Tally();
  for (const stamps of messages) tally.add(stamps.senderId, idsOf(stamps));
  const notices = tally.postings((about) => ({
    type: 'quayside.message.undelivered',
    body: { channel, recipient: null, ...fate, ...about },
  }));
  const failure = { code: failureCode(fate.status), detail: fate.reason };
  await postNotices(sql, [...messages.flatMap((stamps) => unanswered(stamps, failure)), ...notices]);
}
