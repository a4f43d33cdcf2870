import { RateLimiterMemory } from 'rate-limiter-flexible';

/** Records are kept for good, so only so many are made for callers who have not shown who they are. */
export class StrangerLimit {
  private readonly bySource = new RateLimiterMemory({ points: 60, duration: 3600 });
  private readonly overall = new RateLimiterMemory({ points: 300, duration: 3600 });
  private omitted = 0;

  /** Whether a call gets a record of its own. If not, it is counted. */
  async admit(address: string, action: string): Promise<boolean> {
    try {
      // Asked first, so that a flood from many addresses does not leave each of them in memory.
      const hasRoom = (await this.overall.get('all'))?.remainingPoints !== 0;
      if (hasRoom) {
        await this.bySource.consume(`${address} ${action}`);
        await this.overall.consume('all');
        return true;
      }
    } catch {
      // The limiters refuse by rejecting.
    }
    this.omitted++;
    return false;
  }

  /** How many calls have been counted since this was last asked, if any. */
  takeOmitted(): number | undefined {
    const { omitted } = this;
    this.omitted = 0;
    return omitted || undefined;
  }
}
