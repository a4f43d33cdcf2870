import type { OutboundAnswer } from '../../../platform/outbound/client.js';
import type { Envelope } from '../../../sdk/protocol/api/messages.js';
import { binaryEvent, eventBatch, structuredEvent } from '../../../sdk/protocol/cloudevents.js';
import { readAnswer, readAnswerTo, type Verdict } from './answer.js';
import type { Endpoint } from './endpoint.js';
import { envelopeHeaders } from './envelope-headers.js';

export interface Message {
  envelope: Envelope;
  body: Buffer;
}

export type Messages = [Message, ...Message[]];

/** All that differs between kinds of endpoint. Order, retries, signatures and the record are the same for each. */
export interface Format {
  messagesPerRequest: number;
  write(messages: Messages): { headers: Record<string, string>; body: Buffer };
  read(answer: OutboundAnswer, messages: Messages): Verdict;
}

function singly(write: (message: Message) => ReturnType<Format['write']>): Format {
  return {
    messagesPerRequest: 1,
    write: ([message]) => write(message),
    read: (answer, [{ envelope }]) => readAnswerTo(envelope, answer),
  };
}

export const formats: Record<Endpoint['format'], Format> = {
  raw: singly(({ envelope, body }) => ({ headers: envelopeHeaders(envelope), body })),
  'cloudevents-binary': singly(binaryEvent),
  'cloudevents-structured': singly(structuredEvent),
  'cloudevents-batch': { messagesPerRequest: 100, write: eventBatch, read: readAnswer },
};
