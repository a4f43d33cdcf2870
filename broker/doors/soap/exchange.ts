import type { Addressing } from '../../../extensions/soap/addressing.js';
import type { Content } from '../../../extensions/soap/content.js';
import type { Envelope, HeaderBlock } from '../../../extensions/soap/envelope.js';
import type { Markup } from '../../../extensions/soap/markup.js';
import type { Caller } from '../../../platform/http/route.js';
import type { IncomingContents } from '../http/message-input.js';
import type { OutgoingPart } from './mtom.js';

/** What a sender wants in the answer. A system that sends its own envelopes one way expects none back. */
export type Expectation = 'nothing' | 'receipt' | 'reply';

/** An envelope from a member who may write to the channel, with no mandatory header that is not understood. */
export interface Exchange {
  caller: Caller;
  /** A channel's name or a mailbox's. */
  channel: string;
  envelope: Envelope;
  addressing?: Addressing;
  expects: Expectation;
  /** How long the sender waits for a reply. */
  timeoutMs: number;
  /** Blocks for the answer, or for the fault if there is one. */
  answerHeaders: Markup[];
  signal: () => AbortSignal;
  /** The message that the envelope stands for, with its attachments stored. For a protocol that submits it itself. */
  readMessage(): Promise<IncomingContents>;
  /** Sends it as if there were no protocol: for a request, the answer is the reply. */
  submit(): Promise<SoapAnswer>;
}

/** With no body and no headers, the HTTP answer is 202 and empty. */
export interface SoapAnswer {
  /** 200 unless given. */
  status?: number;
  /** Written only if the request used WS-Addressing. */
  action?: string;
  body?: Markup | Content;
  attachments?: OutgoingPart[];
}

/** A protocol on top of SOAP, such as WS-ReliableMessaging. It refuses by throwing a SoapFault or a QuaysideError. */
export interface SoapProtocol {
  /** Such blocks are not passed on to readers. */
  understands(block: HeaderBlock): boolean;
  /** Undefined if the envelope is none of its business. */
  handle(exchange: Exchange): Promise<SoapAnswer> | undefined;
  /** Assertions for each binding's policy in the WSDL, where the prefix `wsp` is WS-Policy 1.5. */
  policy: Markup;
}
