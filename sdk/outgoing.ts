import { checkHeader, type Header } from './protocol/header.js';
import { mailboxName } from './protocol/text.js';
import type { AttachmentSource } from './attachments.js';
import type { CallOptions } from './rest.js';

/** A channel's name, or a member whose mailbox is meant. */
export type Target = string | { member: string };

export function channelOf(target: Target): string {
  return typeof target === 'string' ? target : mailboxName(target.member);
}

export interface SendOptions
  extends
    CallOptions,
    Partial<
      Omit<Header, 'id' | 'attachments' | 'marks' | 'deliverAt' | 'fingerprint' | 'request' | 'reply'>
    > {
  /** The message is not published before this time. Needs the extension `scheduling`. */
  deliverAt?: Date | string;
  attachments?: AttachmentSource[];
  /** True encrypts the message for the target's readers, whatever the gateway says of the channel. */
  encrypt?: boolean;
  /** A connection with a signing key signs every message, unless this is false. True insists on a signature. */
  sign?: boolean;
}

/** A send's options, with those that only requests, replies and an outbox's relay set. */
export type Outgoing = SendOptions & Pick<Header, 'request' | 'reply' | 'fingerprint'>;

/** Checks a header; but if it says the same as the one before, returns that very object, so that it travels once. */
export function headerFor(options: Outgoing, defaultType: string, previous: Header | undefined): Header {
  const contentType = options.contentType ?? defaultType;
  const isSame =
    previous?.contentType === contentType &&
    previous.type === options.type &&
    previous.correlationId === options.correlationId &&
    previous.orderingKey === options.orderingKey &&
    previous.idempotencyKey === options.idempotencyKey &&
    previous.expiresInSeconds === options.expiresInSeconds &&
    previous.priority === options.priority &&
    previous.deliverAt === options.deliverAt &&
    previous.signature === options.signature &&
    previous.traceparent === options.traceparent &&
    previous.tracestate === options.tracestate &&
    previous.headers === undefined &&
    options.headers === undefined &&
    (previous.request ?? previous.reply ?? options.request ?? options.reply) === undefined;
  return isSame ? previous : checkHeader(Object.assign({}, options, { contentType, attachments: undefined }));
}
