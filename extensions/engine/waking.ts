import { type Invocation, invoke } from './invocation.js';
import type { Enablement } from './enablement.js';
import type { Trial } from './trial.js';

const retryMs = 3_600_000;

/** Runs the `wake` step for a key, unless its time has been moved meanwhile. What it writes is in the ledger. */
export function wake(trial: Trial, enablement: Enablement, key: string): Invocation | undefined {
  const { ledger, now } = trial;
  const value = ledger.get({ enabledId: enablement.id, key });
  if (value.wakeAt === null || value.wakeAt > now) return undefined;
  const { extension, isDisabled } = enablement;
  const invocation = invoke(trial, enablement, {
    name: `wake ${key}`,
    step: (context) => extension.wake?.(key, { ...context, isDisabled }),
  });
  ledger.set({ ...value, wakeAt: invocation.failure === undefined ? null : now + retryMs });
  for (const written of invocation.effects.writes) ledger.set(written);
  if (isDisabled) ledger.set({ ...value, json: null, wakeAt: null });
  return invocation;
}
