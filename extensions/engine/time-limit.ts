import { createContext, Script } from 'node:vm';
import { LRUCache } from 'lru-cache';

const stepLimitMs = 250;
/** After so many hangs in a row, a step is not tried for a while, since each one stops the whole gateway. */
const mostHangs = 3;
const hangs = new LRUCache<object, number>({ max: 1000, ttl: 30_000 });

const scope: { run?: () => unknown } = createContext();
const script = new Script('run()');

/** Runs another party's synchronous code, and breaks it off if it hangs. `party` stands for whose it is. */
export function withTimeLimit<Result>(party: object, run: () => Result): Result {
  const count = hangs.get(party) ?? 0;
  if (count >= mostHangs)
    throw new Error(`It has hung ${mostHangs} times in a row, and is left alone for now`);
  scope.run = run;
  try {
    const result = script.runInContext(scope, { timeout: stepLimitMs }) as Result;
    hangs.delete(party);
    return result;
  } catch (error) {
    if ((error as { code?: string } | null)?.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    hangs.set(party, count + 1);
    throw new Error(`It did not answer within ${stepLimitMs} ms`, { cause: error });
  } finally {
    scope.run = undefined;
  }
}
