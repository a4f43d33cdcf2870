import type { Gateway } from '../../gateway.js';
import type { Producer } from '../../producer.js';
import { hasCode, QuaysideError, unavailable } from '../../protocol/errors.js';
import { ignore, unlessAborted } from '../../protocol/waiting.js';
import type { Sending } from '../../sending.js';
import { keysFreshMs } from '../../wrapping-line.js';
import type { Claim } from './claims.js';
import { type Result, sendKeyed, sendNumbered } from './dispatch.js';
import { verdictOn } from './set-aside.js';

/** After this long without an answer, a channel counts as blocked, and gives way to others. */
const patienceMs = 10_000;

export interface Carried {
  /** In the order of the claim's rows, as far as they were sent. */
  results: Result[];
  /** Another copy of the database may have relayed the rows that have no result. */
  isInDoubt: boolean;
}

/** One relay's calls on the gateway. */
export class Carrier {
  private readonly sending: Sending;
  private known = { since: -Infinity, encrypted: new Map<string, boolean>() };

  constructor(
    private readonly gateway: Gateway,
    /** Aborts once the relay no longer waits for answers. */
    private readonly abandoned: AbortSignal,
  ) {
    this.sending = gateway.sending.unbounded(patienceMs);
  }

  async needsKeyedClaims(channel: string): Promise<boolean> {
    return (await this.isEncrypted(channel)) || this.sending.wraps;
  }

  async carry(claim: Claim): Promise<Carried> {
    const { channel, rows } = claim;
    if (claim.isKeyed) {
      const sent = sendKeyed(this.sending, channel, rows, await this.isEncrypted(channel));
      return { results: await unlessAborted(sent, this.abandoned), isInDoubt: false };
    }
    const producer = this.sending.resume(channel, claim.stream);
    try {
      return await unlessAborted(this.carryNumbered(claim, producer), this.abandoned);
    } finally {
      producer.abandon(unavailable('The relay has stopped'));
    }
  }

  /** Waits a while for the verdict on a message that is `queued`, since each resend before then would be queued too. */
  async awaitVerdict(id: string): Promise<void> {
    await this.patiently((signal) =>
      this.gateway.track(id, { waitSeconds: patienceMs / 1000, signal }),
    ).catch(ignore);
  }

  /**
   * Whoever else has relayed inherited rows has sent their witnesses, with the same keys. So those go ahead one by one,
   * and the rest follow only once the gateway has taken one as new.
   */
  private async carryNumbered({ origin, rows }: Claim, producer: Producer): Promise<Carried> {
    const first = origin === 'inherited' ? rows.findIndex(({ token }) => token !== null) : -1;
    if (first === -1) return { results: await sendNumbered(producer, rows), isInDoubt: false };

    const results: Result[] = [];
    const sendUpTo = async (end: number): Promise<void> => {
      results.push(...(await sendNumbered(producer, rows.slice(results.length, end))));
    };
    for (const witness of rows.slice(first)) {
      if (witness.token === null) return { results, isInDoubt: true };
      await sendUpTo(rows.indexOf(witness) + 1);
      const result = results.at(-1);
      if (verdictOn(result) === 'undecided') break;
      const isInJournal = !(result instanceof QuaysideError) || result.details.id !== undefined;
      if (!isInJournal) continue;
      if (!(await this.isKnown(`${producer.stream ?? ''}.${witness.number}`)))
        return { results, isInDoubt: true };
      await sendUpTo(rows.length);
      break;
    }
    return { results, isInDoubt: false };
  }

  /** A repeat is not tracked under the number that it came with. */
  private async isKnown(id: string): Promise<boolean> {
    try {
      await this.patiently((signal) => this.gateway.track(id, { signal }));
      return true;
    } catch (error) {
      if (hasCode(error, 'not_found')) return false;
      throw error;
    }
  }

  /** Asked first, so that no plaintext goes to a channel that would refuse it. */
  private async isEncrypted(channel: string): Promise<boolean> {
    if (performance.now() - this.known.since > keysFreshMs)
      this.known = { since: performance.now(), encrypted: new Map() };
    const { encrypted } = this.known;
    const answer =
      encrypted.get(channel) ?? (await this.patiently((signal) => this.sending.isEncrypted(channel, signal)));
    encrypted.set(channel, answer);
    return answer;
  }

  private patiently<Answer>(call: (signal: AbortSignal) => Promise<Answer>): Promise<Answer> {
    return unlessAborted(call(AbortSignal.timeout(patienceMs)), this.abandoned);
  }
}
