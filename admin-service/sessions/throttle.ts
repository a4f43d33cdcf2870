import { RateLimiterMemory } from 'rate-limiter-flexible';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { ignore, pause } from '../../sdk/protocol/waiting.js';

const windowSeconds = 900;
const slowMs = 1000;
const longestSlowQueue = 3;

interface Queue {
  last: Promise<unknown>;
  length: number;
}

/**
 * After five failures for a name from one address, or a hundred for any names, that address gets one
 * attempt a second. Attempts are slowed rather than barred, and other addresses are not affected, so a
 * stranger cannot lock a member out.
 */
export class LoginThrottle {
  private readonly byName = new RateLimiterMemory({ points: 5, duration: windowSeconds });
  private readonly byAddress = new RateLimiterMemory({ points: 100, duration: windowSeconds });
  private readonly queues = new Map<string, Queue>();

  /** `check` says whether the password is right. Attempts take turns, so that a burst cannot outrun the count. */
  async attempt(name: string, address: string, check: () => Promise<boolean>): Promise<boolean> {
    const pair = `${address} ${name}`;
    const key = (await isExhausted(this.byAddress, address)) ? address : pair;
    const queue = this.queues.get(key) ?? { last: Promise.resolve(), length: 0 };
    this.queues.set(key, queue);
    queue.length++;
    const outcome = queue.last.then(async () => {
      const slowed = key === address || (await isExhausted(this.byName, pair));
      if (slowed && queue.length > longestSlowQueue) throw tooMany();
      if (slowed) await pause(slowMs);
      if (await check()) return this.byName.delete(pair).then(() => true);
      await Promise.all([this.byName.penalty(pair), this.byAddress.penalty(address)]);
      if (slowed) throw tooMany();
      return false;
    });
    queue.last = outcome.catch(ignore).then(() => --queue.length === 0 && this.queues.delete(key));
    return outcome;
  }
}

async function isExhausted(limiter: RateLimiterMemory, key: string): Promise<boolean> {
  return (await limiter.get(key))?.remainingPoints === 0;
}

function tooMany(): QuaysideError {
  const detail = 'Too many logins from this address have failed; check the name and password';
  return new QuaysideError('rate_limited', detail, { retryAfterMs: slowMs });
}
