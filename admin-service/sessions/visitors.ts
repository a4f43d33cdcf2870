import { RateLimiterMemory, RateLimiterRes } from 'rate-limiter-flexible';
import { QuaysideError } from '../../sdk/protocol/errors.js';

/** Visitors are anonymous, so they are limited by address, and all together. */
export class VisitorLimit {
  private readonly byAddress = new RateLimiterMemory({ points: 10, duration: 60 });
  private readonly overall = new RateLimiterMemory({ points: 120, duration: 60 });

  async admit(address = ''): Promise<void> {
    try {
      await this.byAddress.consume(address);
      await this.overall.consume('all');
    } catch (refusal) {
      if (!(refusal instanceof RateLimiterRes)) throw refusal;
      const details = { retryAfterMs: refusal.msBeforeNext };
      throw new QuaysideError('rate_limited', 'A visitor may write ten times a minute', details);
    }
  }
}
