import type { RegistryView } from '../../admin-service/registry/view.js';
import type { Sql } from '../../platform/database.js';
import type { TransactionState } from '../../sdk/protocol/api/transactions.js';
import { sliceOutcome } from '../journal/entry.js';
import { entriesAbout, findMessage, latestAbout } from '../journal/lookup.js';
import type { Participant, Transaction } from './log.js';
import { streamOf } from './parts.js';

export type Standing = NonNullable<TransactionState['messages']>[number] & { channelId: number };

/** What any participant, and an administrator, may know. */
export function present(view: RegistryView, transaction: Transaction): TransactionState {
  const { id, outcome, initiatorId, participants } = transaction;
  const voters = participants.filter(({ vote }) => vote !== null);
  return {
    id,
    status: outcome ?? (voters.some(({ memberId }) => memberId === initiatorId) ? 'committing' : 'open'),
    initiator: view.member(initiatorId).name,
    begunAt: transaction.begunAt.toISOString(),
    expiresAt: transaction.expiresAt.toISOString(),
    decidedAt: transaction.decidedAt?.toISOString() ?? null,
    reason: transaction.cause?.reason,
    inDoubt: outcome ? participants.some(({ branches }) => branches.length > 0) : voters.length > 0,
    participants: participants.map(({ memberId, vote, messages, receipts, branches }) => ({
      member: view.member(memberId).name,
      voted: vote !== null,
      messages,
      acknowledgements: receipts.length,
      branches,
    })),
  };
}

/** Where a member's messages stand in the journal. */
export async function standingsOf(
  sql: Sql,
  { id, messages }: Transaction,
  part: Participant,
): Promise<Standing[]> {
  const sent = part.sent ?? [];
  const streams = new Map(sent.map(({ channelId }) => [channelId, streamOf(id, part.memberId, channelId)]));
  const entries = await entriesAbout(
    sql,
    [...streams.values()].map((stream) => ({ stream, number: 0, count: messages })),
  );
  const standings: Standing[] = [];
  for (const { id, channelId, number } of sent) {
    const entry = latestAbout(entries, streams.get(channelId) ?? '', number);
    // If the idempotency key was an earlier message's, that is the one that counts, once it has a verdict.
    const earlier = entry?.status === 'repeat' ? await findMessage(sql, id) : undefined;
    const found = earlier ?? (entry && { entry, index: number - entry.number });
    if (!found) continue;
    const outcome = sliceOutcome(found.entry.outcome, found.index, 1);
    const { sequence, recipients } = outcome.status === 'published' ? outcome : {};
    standings.push({ id, channelId, status: outcome.status, sequence, recipients });
  }
  return standings;
}
