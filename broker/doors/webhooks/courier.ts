import { longestTimeoutSeconds } from '../../../sdk/protocol/api/webhooks.js';
import { unpackHandout } from '../../../sdk/protocol/envelope.js';
import { messageOf } from '../../../sdk/protocol/errors.js';
import { ignore } from '../../../sdk/protocol/waiting.js';
import type { Counter, Loan, Settlement } from '../../delivery/counter.js';
import type { DoorServices } from '../services.js';
import { recordAttempt } from './attempts.js';
import type { Endpoint } from './endpoint.js';
import { exchange, type Result } from './exchange.js';
import { formats, type Messages } from './formats.js';
import { recordFailure, recordRecovery } from './health.js';
import { passReplyOn } from './replying.js';
import { findWebhook, isCurrent, openEndpoint } from './store.js';

/** A courier waits this long for another message before it ends. */
const lingerMs = 30_000;
/** Outlasts any request. The courier is on the counter's gateway, so no loan is ever left to run out. */
const leaseMs = 2 * longestTimeoutSeconds * 1000;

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
    this.finished = this.run().catch((error: unknown) => {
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

  private async run(): Promise<void> {
    const webhook = await findWebhook(this.services.database, this.counter.lease.key);
    if (!webhook || webhook.retryAt) return;
    const endpoint = await openEndpoint(this.services, webhook).catch(messageOf);
    const { signal } = this.retiring;
    while (!signal.aborted) {
      // After a failure messages go singly, so that the right one gets the blame.
      const max = webhook.failures > 0 ? 1 : formats[webhook.profile.format].messagesPerRequest;
      const loan = await this.counter.calls.borrow({ max, waitMs: lingerMs, leaseMs }, signal);
      const [first, ...rest] = unpackHandout(loan, loan.batches, (envelope, body) => ({ envelope, body }));
      if (!first) return;
      const messages: Messages = [first, ...rest];
      try {
        if (!(await isCurrent(this.services.database, webhook))) return;
        const result = await this.attempt(endpoint, messages, loan);
        if (result.outcome === 'interrupted') return;
        if (result.outcome === 'failed' || result.outcome === 'unavailable') {
          await recordFailure(this.services, webhook, result, first.envelope.sequence);
          return;
        }
        await recordRecovery(this.services.database, webhook);
      } finally {
        await this.settle('return', loan, messages).catch(ignore);
      }
    }
  }

  /** `endpoint` is the reason if it could not be unsealed, which the member is then shown like any other failure. */
  private async attempt(endpoint: Endpoint | string, messages: Messages, loan: Loan): Promise<Result> {
    const { database, intake, outbound, presence } = this.services;
    const { signal } = this.breakingOff;
    const { readerId, memberId } = this.counter.dispatcher.terms();
    presence.requireFresh();
    intake.received.note(memberId, readerId, loan.batches);
    const startedAt = new Date().toISOString();
    const started = performance.now();
    const answered: Result =
      typeof endpoint === 'string'
        ? { outcome: 'unavailable', error: endpoint }
        : await exchange(outbound, endpoint, messages, signal);
    const durationMs = Math.round(performance.now() - started);
    const result = await passReplyOn(
      this.services,
      { memberId, id: messages[0].envelope.id },
      answered,
      signal,
    );
    const { outcome, status = null, error = null } = result;
    const messageIds = messages.map(({ envelope }) => envelope.id);
    await Promise.all([
      recordAttempt(database, readerId, { messageIds, startedAt, durationMs, status, outcome, error }),
      this.conclude(result, messages, loan),
    ]);
    return result;
  }

  private async conclude({ outcome, error = '' }: Result, messages: Messages, loan: Loan): Promise<void> {
    if (outcome === 'acknowledged') await this.settle('acknowledge', loan, messages);
    if (outcome === 'rejected') await this.settle('reject', loan, messages, error);
    if (outcome === 'failed' && messages.length === 1) {
      // Not the verdict `retry`, whose pause would go on after the member has mended the webhook.
      await Promise.all([
        this.settle('return', loan, messages),
        this.counter.calls.fail({ sequence: messages[0].envelope.sequence, reason: error }),
      ]);
    }
  }

  private settle(
    verdict: Settlement['verdict'],
    loan: Loan,
    messages: Messages,
    reason = '',
  ): Promise<unknown> {
    const claims = messages.map(({ envelope }, index) => ({
      sequence: envelope.sequence,
      token: loan.tokens[index] ?? '',
    }));
    return this.counter.calls.settle({ verdict, claims, reason, leaseMs });
  }
}
