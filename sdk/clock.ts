import { ignore } from './protocol/waiting.js';

const freshMs = 10_000;
/** A reading that took longer is repeated. */
const promptMs = 50;
const mostReadings = 3;

/** The gateways' time, so that deadlines hold whatever this machine's clock says. It may be a little behind. */
export class Clock {
  private offsetMs = 0;
  private setAt: number | undefined;
  private setting: Promise<void> | undefined;

  constructor(private readonly read: () => Promise<number>) {}

  get isSet(): boolean {
    return this.setAt !== undefined;
  }

  /** This machine's own time, until the clock has been set. */
  now(): number {
    const own = Date.now();
    if (this.setAt !== undefined && Math.abs(own - this.setAt) > freshMs) this.set().catch(ignore);
    return own + this.offsetMs;
  }

  set(): Promise<void> {
    return (this.setting ??= this.measure().finally(() => (this.setting = undefined)));
  }

  private async measure(): Promise<void> {
    const offsets: number[] = [];
    for (let tookMs = Infinity; tookMs > promptMs && offsets.length < mostReadings;) {
      const start = performance.now();
      offsets.push((await this.read()) - Date.now());
      tookMs = performance.now() - start;
    }
    this.offsetMs = Math.max(...offsets);
    this.setAt = Date.now();
  }
}
