import { setTimeout as sleep } from 'node:timers/promises';

/** Runs a check until it stops throwing, and returns its result; or throws its last error. */
export async function eventually<Result>(check: () => Result | Promise<Result>, timeoutMs = 15_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}

export async function all<Item>(items: AsyncIterable<Item>) {
  const collected: Item[] = [];
  for await (const item of items) collected.push(item);
  return collected;
}
