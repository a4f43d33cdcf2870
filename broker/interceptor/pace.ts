/** Short, so that one round's heavy work overlaps with the delivery of the round before. */
const roundMs = 30;
/** The same for a commit that records bodies. */
const mostMessages = 1024;

/** How many messages a lane takes in one round, so that slow steps still commit, answer and notice changes often. */
export class Portion {
  size = 1;

  adapt(messages: number, stepsMs: number): void {
    if (messages === 0) return;
    const fitting = Math.floor((messages * roundMs) / Math.max(stepsMs, 0.01));
    this.size = Math.max(1, Math.min(fitting, 4 * this.size, mostMessages));
  }
}

/** How many waiting messages a paced channel may publish. It starts empty, so a restart never exceeds the pace. */
export class Allowance {
  private messages = 0;
  private at = performance.now();

  available(perSecond: number): number {
    const now = performance.now();
    // A little over a second's worth, since lanes with due rows are woken about once a second.
    this.messages = Math.min(1 + perSecond * 1.1, this.messages + ((now - this.at) * perSecond) / 1000);
    this.at = now;
    return Math.floor(this.messages);
  }

  spend(count: number): void {
    this.messages = Math.max(0, this.messages - count);
  }
}
