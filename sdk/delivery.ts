import type { Readable } from 'node:stream';
import type { AttachmentSeal } from './attachments.js';
import type { Clock } from './clock.js';
import { json, type Message, text } from './message.js';
import { KeyNotHeld } from './opener.js';
import type { AttachmentDescription, Envelope } from './protocol/api/messages.js';
import { hasCode, messageOf, QuaysideError } from './protocol/errors.js';
import { limits } from './protocol/limits.js';
import { turnToken, writeReceipt } from './protocol/receipt.js';
import type { Verification } from './protocol/signature.js';
import { noReason, toText } from './protocol/text.js';
import { ignore, pause } from './protocol/waiting.js';
import type { Reception } from './reception.js';
import type { CallOptions } from './rest.js';
import type { Verdicts } from './verdicts.js';

/** An instance whose gateway has died gets this long to settle the requests that it has answered. */
const takeoverMs = 2000;

/** What the messages that came in one unbroken turn share. */
export interface Turn {
  verdicts: Verdicts;
  reception: Reception;
  clock: Clock;
  /** When its first message came, by `performance.now()`. */
  since: number;
  /** Aborts when the turn is over, and whatever is unsettled will be handed out anew. */
  over: AbortSignal;
  end: () => void;
}

/** A message that a transaction is to acknowledge. */
export interface Enlistment {
  receipt: string;
  /** If the outcome is not known, this takes it for a rollback; the gateway hands out nothing that was committed. */
  end(isCommitted: boolean): void;
}

/** A received message, through all of its attempts. */
export class Delivery implements Message {
  readonly id: string;
  readonly channel: string;
  readonly sequence: number;
  readonly sender: string;
  readonly sentAt: string;
  readonly expiresAt: string | null;
  readonly type: string | null;
  readonly correlationId: string | null;
  readonly orderingKey: string | null;
  readonly headers: Record<string, string>;
  contentType: string;
  attachments: AttachmentDescription[];
  readonly priority: number | undefined;
  readonly deliverAt: string | undefined;
  readonly signature: string | undefined;
  readonly traceparent: string | undefined;
  readonly tracestate: string | undefined;
  readonly request: Envelope['request'];
  readonly reply: Envelope['reply'];
  readonly marks: Envelope['marks'];
  readonly redriven: boolean;
  attempt: number;
  redelivered: boolean;
  encrypted = false;
  verification: Verification | undefined;
  readonly #turn: Turn;
  readonly #size: number;
  #isOpen: boolean;
  #seals: AttachmentSeal[];
  #isSettled = false;
  #isRejected = false;
  #failure: string | undefined;
  /** `isLeft` once the receiver has gone on to later messages. */
  #transaction: { isLeft: boolean } | undefined;

  constructor(
    envelope: Envelope,
    public body: Buffer,
    turn: Turn,
  ) {
    // Field by field, because Object.assign would cost more than the rest of a delivery.
    this.id = envelope.id;
    this.channel = envelope.channel;
    this.sequence = envelope.sequence;
    this.sender = envelope.sender;
    this.sentAt = envelope.sentAt;
    this.expiresAt = envelope.expiresAt;
    this.type = envelope.type;
    this.correlationId = envelope.correlationId;
    this.orderingKey = envelope.orderingKey;
    this.headers = envelope.headers;
    this.contentType = envelope.contentType;
    this.attachments = envelope.attachments;
    this.priority = envelope.priority;
    this.deliverAt = envelope.deliverAt;
    this.signature = envelope.signature;
    this.traceparent = envelope.traceparent;
    this.tracestate = envelope.tracestate;
    this.request = envelope.request;
    this.reply = envelope.reply;
    this.marks = envelope.marks;
    this.redriven = envelope.redriven;
    this.attempt = envelope.attempt;
    this.redelivered = envelope.redelivered;
    this.#turn = turn;
    this.#size = body.length;
    this.#isOpen = !turn.reception.mustOpen(envelope);
    this.#seals = envelope.attachments;
  }

  /** Of the body as it arrived. */
  get size(): number {
    return this.#size;
  }

  /** If not, it must be opened before anybody is given it. */
  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** Verifies and decrypts. Failing that, the attempt has failed or, if another would fare no better, the message is given up. */
  async open(): Promise<boolean> {
    try {
      const { verification, decrypted } = await this.#turn.reception.open(this, this.#turn.over);
      this.verification = verification;
      this.encrypted = decrypted !== undefined;
      if (decrypted)
        ({
          body: this.body,
          contentType: this.contentType,
          attachments: this.attachments,
          seals: this.#seals,
        } = decrypted);
      this.#isOpen = true;
    } catch (error) {
      const isFinal = hasCode(error, 'bad_signature') || hasCode(error, 'undecryptable');
      if (isFinal && !(error instanceof KeyNotHeld)) await this.reject(error.message).catch(ignore);
      else this.retry(messageOf(error));
    }
    return this.#isOpen;
  }

  text(): string {
    return text.call(this);
  }

  json(): never {
    return json.call(this);
  }

  openAttachment(index: number, options?: CallOptions): Promise<Readable> {
    return this.#turn.reception.attachments.open(this.id, index, options, this.#seals[index]);
  }

  readAttachment(index: number, options?: CallOptions): Promise<Buffer> {
    return this.#turn.reception.attachments.read(this.id, index, options, this.#seals[index]);
  }

  acknowledge(): Promise<void> {
    if (this.#transaction)
      return Promise.reject(
        new QuaysideError('conflict', 'Only its transaction can acknowledge the message'),
      );
    this.#failure = undefined;
    this.conclude();
    return this.#turn.verdicts.flush();
  }

  retry(reason = noReason): void {
    this.#failure = reason;
  }

  async reject(reason = noReason): Promise<void> {
    if (this.#isSettled) return;
    this.#isSettled = this.#isRejected = true;
    await this.#turn.verdicts.tell('reject', {
      sequence: this.sequence,
      reason: toText(reason, limits.reasonLength),
    });
  }

  enlist(): Enlistment {
    if (this.#isSettled) throw new QuaysideError('stale_receipt', `${this.id} is settled already`);
    const { verdicts, over, end: endTurn } = this.#turn;
    const { sequence } = this;
    const transaction = (this.#transaction = { isLeft: this.#transaction?.isLeft ?? false });
    this.#failure = undefined;
    const end = (isCommitted: boolean): void => {
      this.#isSettled ||= isCommitted;
      if (this.#transaction !== transaction) return;
      this.#transaction = undefined;
      if (this.#isSettled) return;
      this.#failure ??= 'Its transaction was rolled back';
      if (!transaction.isLeft || over.aborted) return;
      // Only a new turn can bring it back ahead of those behind it.
      verdicts.tell('fail', { sequence, reason: this.#failure }).catch(ignore);
      endTurn();
    };
    return { receipt: writeReceipt({ ...verdicts.reading, sequence, token: turnToken }), end };
  }

  /** Whether the handler has rejected it, or asked to have it again. */
  get isPutOff(): boolean {
    return this.#isRejected || this.#failure !== undefined;
  }

  /** Whether its time has run out while it waited in the buffer, or it is a request that may have been answered. */
  get isInDoubt(): boolean {
    if (this.request && this.redelivered) return true;
    return this.expiresAt !== null && Date.parse(this.expiresAt) <= this.#turn.clock.now();
  }

  /** Has the gateway end the message if it has expired, and returns whether it is still to be handled here. */
  async isStillDue(): Promise<boolean> {
    const { verdicts, since, over } = this.#turn;
    if (this.request && this.redelivered) await pause(since + takeoverMs - performance.now(), over);
    // In doubt it is handled, since passing it over would let later messages overtake it.
    const isOpen = await verdicts.tell('resume', { sequence: this.sequence }, over).catch(() => true);
    return isOpen && !over.aborted;
  }

  /** Ends an attempt, acknowledging the message unless it failed. Returns whether it is now settled, or left to a transaction. */
  conclude(): boolean {
    if (!this.#isSettled && this.#failure === undefined) {
      if (this.#transaction) return (this.#transaction.isLeft = true);
      this.#isSettled = true;
      this.#turn.verdicts.acknowledge(this.sequence);
    }
    return this.#isSettled;
  }

  /** Reports a failed attempt and waits out the back-off. Returns whether there is to be another attempt here. */
  async awaitRetry(): Promise<boolean> {
    const { verdicts, over } = this.#turn;
    // A turn that ends while a message is being opened is no failure of that message.
    if (!this.#isOpen && over.aborted) return false;
    const { sequence } = this;
    const reason = toText(this.#failure ?? '', limits.reasonLength);
    this.#failure = undefined;
    const delayMs = await verdicts.tell('fail', { sequence, reason }, over);
    if (delayMs === null) return false;
    // It asks every second, so that a message which is set aside stops blocking at once.
    const retryAt = performance.now() + delayMs;
    do {
      await pause(Math.min(1000, retryAt - performance.now()), over);
      if (over.aborted || !(await verdicts.tell('resume', { sequence }, over))) return false;
    } while (performance.now() < retryAt);
    this.attempt++;
    this.redelivered = true;
    return true;
  }
}
