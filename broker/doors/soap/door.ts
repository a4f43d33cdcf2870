import type { Request, Response } from 'express';
import { addressingFault, isAddressing, readAddressing } from '../../../extensions/soap/addressing.js';
import type { HeaderBlock } from '../../../extensions/soap/envelope.js';
import { SoapFault } from '../../../extensions/soap/fault.js';
import { type Markup, xml } from '../../../extensions/soap/markup.js';
import { envelopeNamespaces } from '../../../extensions/soap/names.js';
import { readEnvelope } from '../../../extensions/soap/reading.js';
import { checkSecurity, isSecurity, isUnderstoodSecurity } from '../../../extensions/soap/security.js';
import { makeCall, submitLabelled } from '../http/calling.js';
import type { Store } from '../http/message-input.js';
import { withUploads } from '../http/submitting.js';
import type { DoorServices } from '../services.js';
import { admit, checkStillAdmitted } from './admission.js';
import { receiptFor, replyAnswer } from './answers.js';
import type { Exchange, SoapAnswer, SoapProtocol } from './exchange.js';
import { requestOnce } from './kept/keyed-request.js';
import { type Arrival, messageOf } from './message.js';
import { SoapResponse } from './response.js';

export interface SoapCall {
  request: Request;
  response: Response;
  signal: () => AbortSignal;
  channel: string;
  /** The address is the one for requests. */
  awaitsReply: boolean;
  timeoutMs: number;
}

/** Takes envelopes, and answers each with an envelope, a fault or nothing. */
export class SoapDoor {
  constructor(
    private readonly services: DoorServices,
    private readonly protocols: SoapProtocol[],
  ) {}

  async take(call: SoapCall): Promise<void> {
    const response = new SoapResponse(this.services, call.response);
    try {
      const exchange = await this.open(call, response);
      await response.answer(await this.handle(exchange));
    } catch (error) {
      await response.refuse(error);
    }
  }

  private handle(exchange: Exchange): Promise<SoapAnswer> {
    for (const protocol of this.protocols) {
      const handling = protocol.handle(exchange);
      if (handling) return handling;
    }
    return exchange.submit();
  }

  private async open(call: SoapCall, response: SoapResponse): Promise<Exchange> {
    const { services } = this;
    const { request, channel, signal } = call;
    const { caller, bytes, root, rest } = await admit(services, call, ({ version }) => {
      response.version = version;
    });
    const envelope = await readEnvelope(services.workshop, bytes, root.contentType);
    response.version = envelope.version;
    const addressing = (response.addressing = readAddressing(envelope));
    const foreign = envelope.headers.filter((block) => !this.understands(block));
    refuseMandatory(foreign);
    response.courtesies = checkSecurity(envelope);

    const ownBlocks = foreign.filter((block) => !isSecurity(block));
    const arrival = { request, envelope, addressing, ownBlocks, rest };
    const exchange: Exchange = {
      caller,
      channel,
      envelope,
      addressing,
      awaitsReply: envelope.operation ? envelope.operation === 'Request' : call.awaitsReply,
      timeoutMs: call.timeoutMs,
      answerHeaders: response.headers,
      signal,
      readMessage: () =>
        withUploads(services.attachments, services.view.member(caller.id), async (store) => {
          const message = await messageOf(arrival, store);
          await services.authenticator.check(caller);
          return message;
        }),
      submit: () =>
        exchange.awaitsReply ? this.request(call, exchange, arrival) : this.send(call, exchange, arrival),
    };
    if (exchange.awaitsReply && addressing?.replyTo !== undefined)
      throw addressingFault('OnlyAnonymousAddressSupported', 'ReplyTo', 'must be the anonymous address');
    return exchange;
  }

  private understands(block: HeaderBlock): boolean {
    if (isAddressing(block) || isUnderstoodSecurity(block)) return true;
    return this.protocols.some((protocol) => protocol.understands(block));
  }

  private async send(call: SoapCall, { caller, envelope }: Exchange, arrival: Arrival): Promise<SoapAnswer> {
    const { body: sent } = await submitLabelled(
      this.services,
      { ...call, caller, read: (store) => messageOf(arrival, store) },
      () => ({}),
    );
    call.response.set({ 'quayside-id': sent.id, 'quayside-status': sent.status });
    // A system that sends its own envelopes one way expects none back.
    return envelope.operation ? receiptFor(sent) : {};
  }

  private async request(call: SoapCall, exchange: Exchange, arrival: Arrival): Promise<SoapAnswer> {
    const { services } = this;
    const { caller, addressing } = exchange;
    const posting = { ...call, caller, read: (store: Store) => messageOf(arrival, store) };
    const key = [addressing?.messageId, call.request.get('idempotency-key')].find(Boolean);
    if (key) return requestOnce(services, exchange, posting, key);

    let answer: SoapAnswer | undefined = undefined;
    const hasPassedOn = (): boolean => answer !== undefined;
    // A credential that was revoked meanwhile gets no reply, and one fault whether or not the reply came first.
    const ended = await makeCall(services, { ...posting, hasPassedOn }, 'first', call.timeoutMs).finally(() =>
      checkStillAdmitted(services, caller),
    );
    answer = await replyAnswer(services, exchange, ended.firstReply());
    return answer;
  }
}

function refuseMandatory(foreign: HeaderBlock[]): void {
  const mandatory = foreign.filter(({ isForUs, mustUnderstand }) => isForUs && mustUnderstand).slice(0, 10);
  if (mandatory.length === 0) return;
  const names = mandatory.map(({ namespace, name }) => `{${namespace}}${name}`).join(', ');
  throw new SoapFault('MustUnderstand', `These mandatory headers are not understood: ${names}`, {
    headers: mandatory.map(notUnderstood),
  });
}

function notUnderstood({ namespace, name }: HeaderBlock): Markup {
  const qname = namespace ? xml`qname="block:${name}" xmlns:block="${namespace}"` : xml`qname="${name}"`;
  return xml`<v12:NotUnderstood xmlns:v12="${envelopeNamespaces['1.2']}" ${qname}/>`;
}
