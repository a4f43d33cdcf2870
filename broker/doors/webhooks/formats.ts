import type { OutboundAnswer } from '../../../platform/outbound/client.js';
import type { Envelope } from '../../../sdk/protocol/api/messages.js';
import { largestBatch } from '../../../sdk/protocol/api/webhooks.js';
import { binaryEvent, eventBatch, structuredEvent } from '../../../sdk/protocol/cloudevents.js';
import type { Lease } from '../../cluster/lease.js';
import type { DoorServices } from '../services.js';
import { soapFormat } from '../soap/out/format.js';
import { readAnswer, readAnswerTo, type Verdict } from './answer.js';
import type { Endpoint } from './endpoint.js';
import { envelopeHeaders } from './envelope-headers.js';
import { exchange, idOf, type Payload, type Result } from './exchange.js';

export interface Message {
  envelope: Envelope;
  body: Buffer;
}

export type Messages = [Message, ...Message[]];

/** One courier's way to its endpoint. */
export interface Connection {
  services: DoorServices;
  endpoint: Endpoint;
  /** The reader's. */
  lease: Lease;
  /** Breaks off a request. */
  signal: AbortSignal;
}

export interface Carrier {
  /** Makes one attempt. */
  deliver(messages: Messages): Promise<Result>;
  /** Called when there has been nothing to deliver for a while. */
  rest?(): Promise<void>;
}

/** All that differs between kinds of endpoint. Order, retries, signatures and the record are the same for each. */
export interface Format {
  messagesPerRequest: number;
  open(connection: Connection): Carrier;
}

function posting(
  messagesPerRequest: number,
  write: (messages: Messages) => Payload,
  read: (answer: OutboundAnswer, messages: Messages) => Verdict,
): Format {
  return {
    messagesPerRequest,
    open: (connection) => ({
      deliver: (messages) =>
        exchange(connection, idOf(messages), write(messages), (answer) => read(answer, messages)),
    }),
  };
}

function singly(write: (message: Message) => Payload): Format {
  return posting(
    1,
    ([message]) => ({ ...write(message), envelope: message.envelope }),
    (answer, [{ envelope }]) => readAnswerTo(envelope, answer),
  );
}

export const formats: Record<Endpoint['format'], Format> = {
  raw: singly(({ envelope, body }) => ({ headers: envelopeHeaders(envelope), body })),
  'cloudevents-binary': singly(binaryEvent),
  'cloudevents-structured': singly(structuredEvent),
  'cloudevents-batch': posting(largestBatch, eventBatch, readAnswer),
  soap: soapFormat,
};
