import { longestTimeoutSeconds } from '../../../sdk/protocol/api/webhooks.js';
import { unpackHandout } from '../../../sdk/protocol/envelope.js';
import { messageOf } from '../../../sdk/protocol/errors.js';
import { ignore } from '../../../sdk/protocol/waiting.js';
import type { Counter, Loan, Settlement } from '../../delivery/counter.js';
import type { DoorServices } from '../services.js';
import { beginAttempt, endAttempt } from './attempts.js';
import type { Endpoint } from './endpoint.js';
import { exchange, type Result } from './exchange.js';
import { formats, type Messages } from './formats.js';
import { recordFailure, recordRecovery } from './health.js';
import { passReplyOn } from './replying.js';
import { findWebhook, openEndpoint } from './store.js';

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
    const { database } = this.services;
    const webhook = await findWebhook(database, this.counter.lease.key);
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
        const attempt = await beginAttempt(
          database,
          webhook,
          messages.map(({ envelope }) => envelope.id),
        );
        if (!attempt) return;
        const result = await this.deliver(endpoint, messages, loan);
        await Promise.all([endAttempt(database, attempt, result), this.conclude(result, messages, loan)]);
        if (result.outcome === 'interrupted') return;
        if (result.outcome === 'failed' || result.outcome === 'unavailable') {
          await recordFailure(this.services, webhook, result, first.envelope.sequence);
          return;
        }
        await recordRecovery(database, webhook);
      } finally {
        await this.settle('return', loan, messages).catch(ignore);
      }
    }
  }

  /** `endpoint` is the reason if it could not be unsealed, which the member is then shown like any other failure. */
  private async deliver(endpoint: Endpoint | string, messages: Messages, loan: Loan): Promise<Result> {
    if (typeof endpoint === 'string') return { outcome: 'unavailable', error: endpoint };
    const { intake, outbound, presence } = this.services;
    const { signal } = this.breakingOff;
    const { readerId, memberId } = this.counter.dispatcher.terms();
    presence.requireFresh();
    intake.received.note(memberId, readerId, loan.batches);
    const result = await exchange(outbound, endpoint, messages, signal);
    return passReplyOn(this.services, { memberId, id: messages[0].envelope.id }, result, signal);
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
