import { setTimeout as sleep } from 'node:timers/promises';

/** Runs a check until it stops throwing, and returns its result; or throws its last error. */
export async function eventually<Result>(check: () => Result | Promise<Result>, timeoutMs = 15_000) {
  const startedAt = Date.now();
  for (;;) {
    try {
      return await check();
    } catch (error) {
      const waitedMs = Date.now() - startedAt;
      if (waitedMs > timeoutMs) throw error;
      // A check may cost a connection or a login, which in a long wait would slow what it waits for.
      await sleep(Math.min(25 + waitedMs / 20, 200));
    }
  }
}

export async function all<Item>(items: AsyncIterable<Item>) {
  const collected: Item[] = [];
  for await (const item of items) collected.push(item);
  return collected;
}
