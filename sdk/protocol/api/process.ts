import Type, { type Static } from 'typebox';
import { Nullable, Time } from './common.js';
import type { Description, JsonBody } from './messages.js';

export const AwaitedStep = Type.Object({
  step: Type.String(),
  channel: Type.String(),
  sender: Nullable(Type.String({ description: 'Whom the case waits for; null if anyone may send it' })),
  type: Nullable(Type.String()),
  since: Time,
  dueAt: Nullable(Time),
});
export type AwaitedStep = Static<typeof AwaitedStep>;

export const Case = Type.Object({
  correlationId: Type.String(),
  status: Type.Enum(['open', 'completed', 'abandoned']),
  startedAt: Time,
  changedAt: Time,
  waitingFor: Type.Array(AwaitedStep, { description: 'The steps of which any may come next' }),
  mayEnd: Type.Boolean({ description: 'It is open, but all that is left is optional' }),
});
export type Case = Static<typeof Case>;

export type MessageReference = Pick<Description, 'id' | 'channel' | 'sender' | 'type' | 'correlationId'>;

/** Why a message that came to a join was published by itself. Readers find it in `marks.composition.alone`. */
export type Alone = 'no-part' | 'no-correlation-id' | 'repeated' | 'late' | 'attachments' | 'size';

/** It has no body if it was published `alone`, where it has this `id`. */
export type JoinedPart = Description & JsonBody & { part: string; alone?: Alone };

/** The body of the message that a join makes. */
export interface Joined {
  outcome: 'complete' | 'timeout' | 'disabled';
  /** In the order of their arrival. */
  parts: JoinedPart[];
  missing: string[];
}

/** The body of the event that a policy's rule raises. */
export interface PolicyEvent {
  channel: string;
  rule: string;
  reason: string;
  /** What a rule over a window groups by. */
  key?: string;
  /** The message that met the rule, or that nothing followed. */
  message: MessageReference;
}

/** Of the extensions `process`, `composition` and `policy`. `channel` is where the extension is enabled. */
export interface ProcessNotices {
  'quayside.process.out-of-turn': {
    channel: string;
    message: MessageReference;
    reason: string;
    expected: AwaitedStep[];
  };
  'quayside.process.overdue': { channel: string; correlationId: string; awaited: AwaitedStep };
  'quayside.process.abandoned': { channel: string; correlationId: string; waitingFor: AwaitedStep[] };
  'quayside.composition.joined': Joined;
  'quayside.policy.raised': PolicyEvent;
}
