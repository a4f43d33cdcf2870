import { messageOf } from '../../../sdk/protocol/errors.js';
import { within } from '../../../sdk/protocol/waiting.js';
import type { Counter } from '../../delivery/counter.js';
import type { DoorServices } from '../services.js';
import { longestRun } from './attempts.js';
import type { Result } from './exchange.js';
import { type Carrier, formats, type Messages } from './formats.js';
import { recordFailure, recordRecovery } from './health.js';
import { passReplyOn } from './replying.js';
import { leaseMs, Run } from './run.js';
import { findWebhook, openEndpoint, type StoredWebhook } from './store.js';

/** A courier waits this long for another message before it ends. */
const lingerMs = 30_000;
/** What a run has not sent by then goes back to the counter, where it can expire or be withdrawn. */
const runMs = 1000;

/** Carries one reader's messages from its counter to its webhook, until there are none or an attempt fails. */
export class Courier {
  /** Never rejects. */
  readonly finished: Promise<void>;
  private readonly retiring = new AbortController();
  private readonly breakingOff = new AbortController();

  constructor(
    private readonly services: DoorServices,
    private readonly counter: Counter,
  ) {
    this.finished = this.work().catch((error: unknown) => {
      services.log.info('A webhook was interrupted', {
        readerId: counter.lease.key,
        cause: messageOf(error),
      });
    });
  }

  /** Starts no further request. */
  retire(): void {
    this.retiring.abort();
  }

  /** Also gives up the request under way, whose messages stay in the backlog. */
  breakOff(): void {
    this.retire();
    this.breakingOff.abort();
  }

  private async work(): Promise<void> {
    const { services, counter } = this;
    const webhook = await findWebhook(services.database, counter.lease.key);
    if (!webhook || webhook.retryAt || webhook.isGone) return;
    const carrier = await this.openCarrier(webhook);
    const { signal } = this.retiring;
    const { format, maxBatch = Infinity } = webhook.profile;
    const messagesPerRequest = Math.min(formats[format].messagesPerRequest, maxBatch);
    for (let requests = 1; !signal.aborted;) {
      // After a failure messages go singly, so that the right one gets the blame.
      const max = webhook.failures > 0 ? 1 : requests * messagesPerRequest;
      const loan = await counter.calls.borrow({ max, waitMs: lingerMs, leaseMs }, signal);
      if (loan.batches.length === 0) break;
      const run = new Run(services, counter, loan, messagesPerRequest);
      try {
        if (!(await run.begin(webhook)) || !(await this.carry(run, webhook, carrier))) return;
      } finally {
        await run.end();
      }
      // Runs grow only as far as the endpoint shows that it gets through them.
      requests = Math.min(longestRun, Math.max(1, 2 * run.started));
    }
    if (!signal.aborted) await carrier.rest?.();
  }

  /** An endpoint that cannot be unsealed is shown to the member like any other failure. */
  private openCarrier(webhook: StoredWebhook): Promise<Carrier> {
    const { services, counter, breakingOff } = this;
    return openEndpoint(services, webhook).then(
      (endpoint) =>
        formats[endpoint.format].open({
          services,
          endpoint,
          lease: counter.lease,
          signal: breakingOff.signal,
        }),
      (error: unknown) => ({
        deliver: () => Promise.resolve({ outcome: 'unavailable', error: messageOf(error) }),
      }),
    );
  }

  /** Returns false if an attempt has not got through. */
  private async carry(run: Run, webhook: StoredWebhook, carrier: Carrier): Promise<boolean> {
    const deadline = performance.now() + runMs;
    while (!this.retiring.signal.aborted) {
      const messages = run.next();
      if (!messages) break;
      const delivery = this.deliver(carrier, messages);
      await within(Math.max(0, deadline - performance.now()), delivery, () => run.shorten());
      const result = await delivery;
      await run.conclude(messages, result);
      if (result.outcome === 'interrupted') return false;
      if (result.outcome === 'failed' || result.outcome === 'unavailable') {
        await recordFailure(this.services, webhook, result, messages[0].envelope.sequence);
        return false;
      }
      await recordRecovery(this.services.database, webhook);
    }
    return true;
  }

  private async deliver(carrier: Carrier, messages: Messages): Promise<Result> {
    const { memberId } = this.counter.dispatcher.terms();
    const result = await carrier.deliver(messages);
    return passReplyOn(this.services, memberId, messages[0].envelope, result, this.breakingOff.signal);
  }
}
