import { randomUUID } from 'node:crypto';
import { deferErrors } from '../attachments.js';
import type { Delivery, Enlistment } from '../delivery.js';
import { headerFor, type Outgoing } from '../outgoing.js';
import type { ChannelKeys } from '../protocol/api/keys.js';
import type { Vote } from '../protocol/api/transactions.js';
import { headerWeight } from '../protocol/batch.js';
import { encodeBody } from '../protocol/body.js';
import { invalid, QuaysideError } from '../protocol/errors.js';
import { checkAttachmentCount, checkField } from '../protocol/header.js';
import { transactionLimits as limits } from '../protocol/transactions.js';
import { path } from '../rest.js';
import { traceFor } from '../tracing.js';
import { Wrapping } from '../wrapping.js';
import type { Means } from './means.js';

const noKeys = { encrypted: false, recipients: [], signingKeys: [], obstacle: null };

/** A member's sends and acknowledgements, which stay in memory until they go to the gateway with its vote. */
export class Work {
  private readonly sends: { channel: string; wrapping: Wrapping }[] = [];
  private readonly enlistments = new Map<string, Enlistment>();
  private bytes = 0;

  constructor(private readonly means: Means) {}

  send(channel: string, body: unknown, options: Outgoing): void {
    const { sign, signal, attachments, encrypt = this.means.settings.encrypt } = options;
    attachments?.forEach(deferErrors);
    checkField('channel', channel);
    checkAttachmentCount(attachments?.length ?? 0);
    const { content, size, contentType } = encodeBody(body);
    const header = headerFor({ ...options, ...traceFor(options) }, contentType, undefined);
    this.bytes += size + headerWeight(header);
    if (this.sends.length === limits.messages || this.bytes > limits.bytes)
      throw invalid(
        'a transaction',
        `must not have more than ${limits.messages} messages or ${limits.bytes} bytes`,
        'too_large',
      );
    const terms = { encrypt, sign, signal, attachments: attachments?.slice() };
    this.sends.push({
      channel,
      wrapping: new Wrapping(this.means.identity, { header, body: Buffer.from(content) }, terms),
    });
  }

  acknowledge(delivery: Delivery): void {
    const enlistment = delivery.enlist();
    const earlier = this.enlistments.get(enlistment.receipt);
    this.enlistments.set(enlistment.receipt, enlistment);
    if (earlier) {
      // It has come again, as after a reconnect, so whatever was sent for it is in the transaction twice.
      earlier.end(false);
      throw new QuaysideError('stale_receipt', `The transaction has acknowledged ${delivery.id} already`);
    }
  }

  /** Uploads, encrypts and signs, and waits for the connection's earlier sends to the same channels. */
  async pack(): Promise<Vote> {
    const { identity, sending } = this.means;
    const keys = new Map<string, ChannelKeys>();
    const group = randomUUID();
    const messages: Vote['messages'] = [];
    for (const { channel, wrapping } of this.sends) {
      const needsKeys =
        identity.keyring.size > 0 || wrapping.options.encrypt === true || wrapping.options.sign;
      if (needsKeys && !keys.has(channel))
        keys.set(channel, await identity.session.call('GET', path`/v1/channels/${channel}/keys`));
      const known = keys.get(channel) ?? { channel, ...noKeys };
      const { header, body } = await wrapping.wrap(known, group);
      messages.push({ channel, header, bodyBase64: body.toString('base64') });
    }
    await Promise.all(this.sends.map(({ channel }) => sending.awaitEarlier(channel)));
    return { messages, receipts: [...this.enlistments.keys()] };
  }

  end(isCommitted: boolean): void {
    for (const enlistment of this.enlistments.values()) enlistment.end(isCommitted);
    this.enlistments.clear();
    this.sends.length = 0;
  }
}
