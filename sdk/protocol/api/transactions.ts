import Type, { type Static } from 'typebox';
import type { Header } from '../header.js';
import { transactionLimits as limits } from '../transactions.js';
import { Count, Identifier, Input, Name, Nullable, Time } from './common.js';
import { body } from './messages.js';

export const NewTransaction = Input({
  timeoutSeconds: Type.Optional(
    Type.Number({
      minimum: 1,
      maximum: limits.timeoutSeconds,
      description: `It is aborted unless it has committed by then; ${limits.defaultTimeoutSeconds} unless given`,
    }),
  ),
  members: Type.Optional(
    Type.Array(Name, {
      maxItems: limits.members,
      description: 'Other members that take part. It commits only once each of them has voted',
    }),
  ),
  allowHeld: Type.Optional(
    Type.Boolean({ description: "Commit even if a message must then wait for its channel's owner or steps" }),
  ),
});
export type NewTransaction = Static<typeof NewTransaction>;

export const TransactionReceipts = Type.Array(Identifier, { maxItems: limits.receipts });

export const Vote = Input({
  messages: Type.Optional(
    Type.Array(
      Input({
        channel: Type.String({ ...Identifier, description: "A channel, or @NAME for a member's mailbox" }),
        header: Type.Unsafe<Header>({
          type: 'object',
          description: 'contentType, and any of type, correlationId, idempotencyKey, headers and so on',
        }),
        ...body,
      }),
      { maxItems: limits.messages, description: 'To send, after any that were added before' },
    ),
  ),
  receipts: Type.Optional(TransactionReceipts),
  branches: Type.Optional(
    Type.Array(Identifier, {
      maxItems: limits.branches,
      description: "The ids of the member's branches, all of which it has prepared",
    }),
  ),
});
export type Vote = Static<typeof Vote>;

export const NewBranch = Input({
  resource: Type.String({ ...Identifier, description: 'Names the database, the same way after a restart' }),
  attempt: Type.Optional(
    Type.String({ ...Identifier, description: 'A random text, which lets this call be repeated' }),
  ),
});
export type NewBranch = Static<typeof NewBranch>;

export const Branch = Type.Object({
  id: Type.String({ description: 'What to name in PREPARE TRANSACTION' }),
  resource: Type.String(),
});
export type Branch = Static<typeof Branch>;

export const BranchOutcome = Type.Object({
  outcome: Type.Enum(['undecided', 'committed', 'aborted', 'unknown'], {
    description: "unknown: the decision may have been lost when the gateway's database was restored",
  }),
});
export type BranchOutcome = Static<typeof BranchOutcome>['outcome'];

export const TransactionState = Type.Object({
  id: Type.String(),
  status: Type.Enum(['open', 'committing', 'committed', 'aborted']),
  initiator: Type.String(),
  begunAt: Time,
  expiresAt: Time,
  decidedAt: Nullable(Time),
  reason: Type.Optional(Type.String({ description: 'Why it was aborted' })),
  inDoubt: Type.Boolean({ description: 'A member has prepared work whose outcome it has yet to apply' }),
  participants: Type.Array(
    Type.Object({
      member: Type.String(),
      voted: Type.Boolean(),
      messages: Count,
      acknowledgements: Count,
      branches: Type.Array(Branch, { description: 'Those that have not been reported as finished' }),
    }),
  ),
  messages: Type.Optional(
    Type.Array(
      Type.Object({
        id: Type.String(),
        status: Type.Enum(['published', 'held', 'scheduled', 'queued', 'relayed', 'rejected']),
        sequence: Type.Optional(Count),
        recipients: Type.Optional(Count),
      }),
      { description: "Once it has committed, the caller's own, in order" },
    ),
  ),
});
export type TransactionState = Static<typeof TransactionState>;
