const job = { module: new URL('unruly-task.js', import.meta.url).href, timeLimitMs: 1000 };

const misdeeds = {
  throw() {
    throw new Error('cannot read it');
  },
  hang() {
    for (;;);
  },
  promise: () => new Promise(() => {}),
  misspell: () => ({ rejected: 'no' }),
  impersonate: () => ({ change: { sender: 'admin' } }),
  rewrite: () => ({ change: { body: 'other' } }),
  scribble: (message) => void message.body.fill(0),
  rename: (message) => void (message.id = 'other'),
  stammer: () => ({ mark: '😀'.slice(0, 1) }),
  gamble: () => ({ mark: Math.random() }),
  stray: (_message, { forward }) => void forward('elsewhere'),
  'work badly': (_message, { perform }) => void perform(job, 'hang'),
  'work well': (_message, { perform }) => ({ mark: perform(job, 'abc') }),
  reject: () => ({ reject: 'No', errors: [{ field: 'line 1', message: 'Not so' }] }),
  hold: () => ({ hold: 'Look at this' }),
  approve: () => ({ approve: true }),
};

const stepAt = (stage) => (message, context) =>
  (context.settings.stage ?? 'admit') === stage ? misdeeds[message.type]?.(message, context) : undefined;

/** Does what a message's type says. It has no examples, and so is not verified. */
export default {
  name: 'unruly',
  summary: 'Misbehaves on request',
  kind: 'channel',
  settings: { type: 'object', properties: { stage: { enum: ['admit', 'publish', 'never'] } } },
  declares: { deterministic: true, leavesBodyAlone: true },
  admit: stepAt('admit'),
  publish: stepAt('publish'),
};
