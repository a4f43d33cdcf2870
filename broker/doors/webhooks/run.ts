import { longestTimeoutSeconds } from '../../../sdk/protocol/api/webhooks.js';
import { unpackHandout } from '../../../sdk/protocol/envelope.js';
import { coalesce, ignore, pause } from '../../../sdk/protocol/waiting.js';
import type { Counter, Loan, Settlement } from '../../delivery/counter.js';
import type { DoorServices } from '../services.js';
import { beginAttempts, cancelAttempts, endAttempts, type EndedAttempt, type Listing } from './attempts.js';
import type { Result } from './exchange.js';
import type { Message, Messages } from './formats.js';
import type { StoredWebhook } from './store.js';

/** Outlasts any attempt. The courier is on the counter's gateway, so no loan is ever left to run out. */
export const leaseMs = 20 * longestTimeoutSeconds * 1000;
/** Answers that come within this time are stored together. */
const gatheringMs = 100;

/**
 * The requests for one loan. They are handed out and listed together before the first is made, and their answers
 * are stored in the background, so that no commit lies between one request and the next.
 */
export class Run {
  started = 0;
  private readonly requests: Messages[] = [];
  private readonly tokens = new Map<number, string>();
  private readonly registryVersion: number;
  private listing: Listing | undefined;
  private startedAt = new Date();
  private ended: EndedAttempt[] = [];
  private acknowledged: Message[] = [];
  private shortening: Promise<unknown> | undefined;
  private fault: Error | undefined;
  private readonly ending = new AbortController();
  private readonly store = coalesce(() => this.write());

  constructor(
    private readonly services: DoorServices,
    private readonly counter: Counter,
    private readonly loan: Loan,
    messagesPerRequest: number,
  ) {
    this.registryVersion = services.view.state.version;
    for (const message of unpackHandout(loan, loan.batches, (envelope, body) => ({ envelope, body }))) {
      this.tokens.set(message.envelope.sequence, loan.tokens[this.tokens.size] ?? '');
      const request = this.requests.at(-1);
      if (request && request.length < messagesPerRequest) request.push(message);
      else this.requests.push([message]);
    }
  }

  /** Returns false if the webhook has been changed or removed. */
  async begin(webhook: StoredWebhook): Promise<boolean> {
    const { database, intake } = this.services;
    intake.received.note(this.counter.dispatcher.terms().memberId, webhook.readerId, this.loan.batches);
    const ids = this.requests.map((messages) => messages.map(({ envelope }) => envelope.id));
    this.listing = await beginAttempts(database, webhook, ids);
    return this.listing !== undefined;
  }

  /** The next request's messages, unless the counter might by now hand out something else. */
  next(): Messages | undefined {
    const { presence, view } = this.services;
    if (this.fault) throw this.fault;
    presence.requireFresh();
    const messages = this.requests[this.started];
    if (this.shortening || this.counter.dispatcher.terms().paused) return undefined;
    if (this.started > 0 && view.state.version !== this.registryVersion) return undefined;
    if (!messages?.every((message) => this.isDue(message))) return undefined;
    this.started++;
    this.startedAt = new Date();
    return messages;
  }

  /** Waits only for what must be stored before another request is made. */
  async conclude(messages: Messages, { status, outcome, error }: Result): Promise<void> {
    const { startedAt } = this;
    const number = (this.listing?.first ?? 0) + this.started - 1;
    const durationMs = Math.max(0, Date.now() - startedAt.getTime());
    this.ended.push({ number, startedAt, durationMs, status, outcome, error });
    if (outcome === 'acknowledged') this.acknowledged.push(...messages);
    this.store().catch((fault: unknown) => (this.fault = fault as Error));
    if (outcome === 'rejected') await this.settle('reject', messages, error);
    if (outcome === 'failed' && messages.length === 1) {
      this.shorten();
      // Not the verdict `retry`, whose pause would go on after the member has mended the webhook.
      await Promise.all([
        this.settle('return', messages),
        this.counter.calls.fail({ sequence: messages[0].envelope.sequence, reason: error ?? '' }),
      ]);
    }
  }

  /** Gives back the messages that have not been sent, which will then not count as redelivered. */
  shorten(): void {
    this.shortening ??= this.giveBack();
    this.shortening.catch(ignore);
  }

  async end(): Promise<void> {
    this.shorten();
    this.ending.abort();
    const stored = Promise.all([this.shortening, this.store()]);
    await stored.finally(() => this.settle('return', this.requests.flat()).catch(ignore));
  }

  private isDue({ envelope: { sequence, expiresAt } }: Message): boolean {
    return this.counter.dispatcher.isOpen(sequence) && (!expiresAt || Date.parse(expiresAt) > Date.now());
  }

  private async giveBack(): Promise<void> {
    const unsent = this.requests.slice(this.started).flat();
    if (unsent.length === 0) return;
    const sentThrough = this.requests[this.started - 1]?.at(-1)?.envelope.sequence ?? 0;
    await Promise.all([
      // Both take effect at once, so no other receiver is handed anything in between.
      this.settle('return', unsent),
      this.counter.dispatcher.takeBack(this.loan, sentThrough),
      this.listing && cancelAttempts(this.services.database, this.listing, this.started),
    ]);
  }

  private async write(): Promise<void> {
    await pause(gatheringMs, this.ending.signal);
    const acknowledged = this.acknowledged.splice(0);
    await Promise.all([
      this.listing && endAttempts(this.services.database, this.listing, this.ended.splice(0)),
      acknowledged.length > 0 && this.settle('acknowledge', acknowledged),
    ]);
  }

  private settle(verdict: Settlement['verdict'], messages: Message[], reason = ''): Promise<unknown> {
    const claims = messages.map(({ envelope: { sequence } }) => ({
      sequence,
      token: this.tokens.get(sequence) ?? '',
    }));
    return this.counter.calls.settle({ verdict, claims, reason, leaseMs });
  }
}
