import { pause } from '../../sdk/protocol/waiting.js';

/** Loads until the value is the one awaited, or the time is up, and returns the last. It starts quickly and slows down. */
export async function poll<Value>(
  load: () => Promise<Value>,
  isAwaited: (value: Value) => boolean,
  waitMs: number,
  signal?: AbortSignal,
): Promise<Value> {
  const deadline = performance.now() + waitMs;
  for (let intervalMs = 5; ; intervalMs = Math.min(2 * intervalMs, 250)) {
    const value = await load();
    if (isAwaited(value) || performance.now() >= deadline || signal?.aborted) return value;
    await pause(intervalMs, signal);
  }
}
