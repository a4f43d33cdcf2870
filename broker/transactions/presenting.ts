import type { RegistryView } from '../../admin-service/registry/view.js';
import type { Sql } from '../../platform/database.js';
import type { TransactionState } from '../../sdk/protocol/api/transactions.js';
import { sliceOutcome } from '../journal/entry.js';
import { entriesAbout, latestAbout } from '../journal/lookup.js';
import type { Participant, Transaction } from './log.js';
import { streamOf } from './parts.js';

export type Standing = NonNullable<TransactionState['messages']>[number];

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
export async function standingsOf(sql: Sql, { id, messages }: Transaction, part: Participant): Promise<Standing[]> {
  const sent = part.sent ?? [];
  const streams = new Map(sent.map(({ channelId }) => [channelId, streamOf(id, part.memberId, channelId)]));
  const entries = await entriesAbout(
    sql,
    [...streams.values()].map((stream) => ({ stream, number: 0, count: messages })),
  );
  return sent.flatMap(({ id, channelId, number }): Standing[] => {
    const entry = latestAbout(entries, streams.get(channelId) ?? '', number);
    if (!entry) return [];
    const outcome = sliceOutcome(entry.outcome, number - entry.number, 1);
    if (outcome.status !== 'published') return [{ id, status: outcome.status }];
    return [{ id, status: outcome.status, sequence: outcome.sequence, recipients: outcome.recipients }];
  });
}
