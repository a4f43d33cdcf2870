import type { Attachments } from './attachments.js';
import { json, type Opened, text } from './message.js';
import type { Arrived, Decrypted, Opener } from './opener.js';
import type { Description } from './protocol/api/messages.js';
import { encryptedBodyType } from './protocol/encrypted.js';
import { invalid, messageOf, QuaysideError } from './protocol/errors.js';
import { noticeSender } from './protocol/notices.js';
import type { Verification } from './protocol/signature.js';
import { unlessAborted } from './protocol/waiting.js';

const signatureRules = ['check', 'require', 'report'] as const;

export interface ReceptionOptions {
  /**
   * `check`, the default, makes a dead letter of a message whose signature is wrong; `require` also of a member's
   * message that has none. `report` hands all of them over, and leaves `message.verification` to the handler.
   */
  signatures?: (typeof signatureRules)[number];
  /** Hears of each message that cannot be verified or decrypted. Without it, the first is a process warning. */
  onError?: (error: unknown) => void;
}

/** What one receiver asks of a message before its handler gets it. */
export class Reception {
  readonly attachments: Attachments;
  private hasWarned = false;

  constructor(
    private readonly opener: Opener,
    private readonly options: ReceptionOptions,
  ) {
    if (!signatureRules.includes(options.signatures ?? 'check'))
      throw invalid('signatures', `must be one of ${signatureRules.join(', ')}`);
    this.attachments = opener.attachments;
  }

  mustOpen(message: Description): boolean {
    return (
      message.signature !== undefined ||
      message.contentType === encryptedBodyType ||
      this.mustBeSigned(message)
    );
  }

  async open(
    message: Arrived,
    over: AbortSignal,
  ): Promise<{ verification?: Verification; decrypted?: Decrypted }> {
    try {
      const verification = await unlessAborted(this.opener.verify(message), over);
      if (!verification && this.mustBeSigned(message))
        throw new QuaysideError(
          'bad_signature',
          message.marks?.limited
            ? 'The message was cut down to some fields, so it has no signature, and its recipient requires one'
            : 'The message is not signed, and its recipient requires that',
        );
      if (verification?.status === 'invalid' && this.options.signatures !== 'report')
        throw new QuaysideError('bad_signature', verification.reason);
      return { verification, decrypted: await unlessAborted(this.opener.decrypt(message), over) };
    } catch (error) {
      if (!over.aborted) this.report(message, error);
      throw error;
    }
  }

  /** For a message that is not delivered to a receiver, such as a reply. Throws what `open` does. */
  async present(message: Arrived, over: AbortSignal): Promise<Description & Opened> {
    const { verification, decrypted } = this.mustOpen(message) ? await this.open(message, over) : {};
    const { seals = message.attachments, ...plain } = decrypted ?? {};
    const opened = { text, json, verification, encrypted: decrypted !== undefined };
    return Object.assign(message, plain, opened, this.opener.readersOf(message.id, seals));
  }

  private mustBeSigned({ sender }: Description): boolean {
    return this.options.signatures === 'require' && sender !== noticeSender;
  }

  private report({ id, channel }: Description, error: unknown): void {
    const { onError } = this.options;
    if (error instanceof QuaysideError) error.details.id = id;
    if (onError) queueMicrotask(() => onError(error));
    else if (!this.hasWarned)
      process.emitWarning(`Message ${id} on ${channel} was not handled. ${messageOf(error)}`);
    this.hasWarned = true;
  }
}
