import { defineExtension, Type } from 'quayside/extensions';

const dayMs = 86_400_000;

export default defineExtension({
  name: 'daily-limit',
  summary: 'Lets each sender send so many messages in 24 hours',
  kind: 'channel',
  settings: Type.Object({ messages: Type.Integer({ minimum: 1 }) }, { additionalProperties: false }),
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: { messages: 2 } }],
  readsBody: () => false,

  admit({ sender }, { settings, state, now }) {
    const { count, until } = state.get(sender) ?? { count: 0, until: now + dayMs };
    if (count >= settings.messages) {
      return { reject: `${sender} has reached its limit until ${new Date(until).toISOString()}` };
    }
    state.set(sender, { count: count + 1, until }, { wakeAt: until });
  },

  wake(sender, { state }) {
    state.delete(sender);
  },
});
