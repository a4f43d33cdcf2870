import Type from 'typebox';
import { Input } from '../../sdk/protocol/api/common.js';
import { defineBuiltIn } from '../built-in.js';

const Priority = Type.Integer({ minimum: 0, maximum: 9 });
const dayMs = 86_400_000;

export default defineBuiltIn({
  name: 'scheduling',
  summary: 'Publishes messages at a later time, at a set pace, and in the order of their priorities',
  kind: 'channel',
  settings: Input({
    messagesPerSecond: Type.Optional(
      Type.Number({ minimum: 0.001, maximum: 10_000, description: 'The pace; without it, there is none' }),
    ),
    priorities: Type.Optional(
      Type.Record(Type.String(), Priority, {
        maxProperties: 1000,
        description: "By message type. These count instead of the sender's own",
      }),
    ),
    maxPriority: Type.Optional(
      Type.Integer({ ...Priority, description: 'The highest that a sender may ask for; 9 unless given' }),
    ),
    maxDelayDays: Type.Optional(
      Type.Number({
        minimum: 0,
        maximum: 3650,
        description: 'How far ahead a time may lie; 366 unless given',
      }),
    ),
  }),
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: {} }, { settings: { messagesPerSecond: 5, priorities: { note: 7 } } }],
  readsBody: () => false,
  traits: ({ messagesPerSecond }) => ({ isScheduled: true, perSecond: messagesPerSecond }),

  admit({ type, deliverAt, expiresAt, priority: wished }, { settings, now }) {
    const { priorities = {}, maxPriority = 9, maxDelayDays = 366 } = settings;
    const at = deliverAt === undefined ? undefined : Date.parse(deliverAt);
    if (at !== undefined && at > now + maxDelayDays * dayMs)
      return { reject: `deliverAt must not be more than ${maxDelayDays} days ahead` };
    if (at !== undefined && expiresAt !== null && Date.parse(expiresAt) <= at)
      return { reject: `The message would expire at ${expiresAt}, before it is to be delivered` };

    const byType = type !== null && Object.hasOwn(priorities, type) ? priorities[type] : undefined;
    if (byType !== undefined) return { schedule: { at, priority: byType }, mark: { priority: byType } };
    if ((wished ?? 0) > maxPriority)
      return { reject: `priority must not be above ${maxPriority} on this channel` };
    return at === undefined && wished === undefined ? undefined : { schedule: { at, priority: wished } };
  },
});
