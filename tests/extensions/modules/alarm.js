/** Tells a mailbox's owner of each message once more, after a while. */
export default {
  name: 'alarm',
  summary: 'Reminds',
  kind: 'member',
  settings: { type: 'object', properties: { afterMs: { type: 'number' } } },
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: { afterMs: 1000 } }],
  publish({ id, sender }, { state, now, settings }) {
    if (sender !== 'quayside') state.set(id, sender, { wakeAt: now + settings.afterMs });
  },
  wake(id, { state, notify, owner, isDisabled }) {
    notify(owner, 'rang', { id, sender: state.get(id), isDisabled });
    state.delete(id);
  },
};
