import { channelOf, headerFor, type Outgoing, type SendOptions, type Target } from '../outgoing.js';
import { encodeBody } from '../protocol/body.js';
import { invalid } from '../protocol/errors.js';
import { checkField } from '../protocol/header.js';
import type { AskOptions } from '../requesting.js';
import { addressReply, type Answerable, type ReplyOptions } from '../serving.js';
import { traceFor } from '../tracing.js';
import { type Client, rowsOf } from './database.js';

type Storable<Options> = Omit<Options, 'attachments' | 'signal'>;

/** The row's `id`, by which it is known if it is set aside. The message gets an id of its own when it is relayed. */
export interface Stored {
  rowId: string;
}

/** Sends that commit, or roll back, with the client's transaction. They need no gateway: a relay passes them on. */
export function outbox(client: Client): Outbox {
  return new Outbox(client);
}

export class Outbox {
  constructor(private readonly client: Client) {}

  send(target: Target, body: unknown, options: Storable<SendOptions> = {}): Promise<Stored> {
    return this.store(channelOf(target), body, options);
  }

  /** Sends a request. Its replies come to the mailbox, or to `replyTo`, with this `correlationId`. */
  ask(
    target: Target,
    body: unknown,
    { replyTo, ...options }: Storable<AskOptions> & { correlationId: string },
  ): Promise<Stored> {
    return this.store(channelOf(target), body, { ...options, request: { replyTo } });
  }

  /** Answers a request, or a reply, that the relay's member has received. */
  reply(message: Answerable, body: unknown, options: Storable<ReplyOptions> = {}): Promise<Stored> {
    const { channel, outgoing } = addressReply(message, options);
    return this.store(channel, body, outgoing);
  }

  private async store(channel: string, body: unknown, options: Outgoing): Promise<Stored> {
    if (options.attachments?.length) throw invalid('attachments', 'cannot be sent through an outbox');
    const encoded = encodeBody(body);
    const header = headerFor({ ...options, ...traceFor(options) }, encoded.contentType, undefined);
    const { contentType, type, correlationId, orderingKey, idempotencyKey, headers, ...others } = header;
    const rest = JSON.stringify({ ...others, encrypt: options.encrypt, sign: options.sign });
    const [stored] = await rowsOf<Stored>(
      this.client,
      `INSERT INTO quayside_app.outbox
         (channel, body_bytes, content_type, type, correlation_id, ordering_key, idempotency_key, headers, options)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, nullif($9::jsonb, '{}')) RETURNING id::text AS "rowId"`,
      [
        checkField('channel', channel),
        Buffer.from(encoded.content),
        contentType,
        type,
        correlationId,
        orderingKey,
        idempotencyKey,
        headers && JSON.stringify(headers),
        rest,
      ],
    );
    return stored as Stored;
  }
}
