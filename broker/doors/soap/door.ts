import type { Request, Response } from 'express';
import { readAddressing } from '../../../extensions/soap/addressing.js';
import { readEnvelope } from '../../../extensions/soap/reading.js';
import { checkSecurity, isSecurity } from '../../../extensions/soap/security.js';
import { makeCall, submitLabelled } from '../http/calling.js';
import type { Store } from '../http/message-input.js';
import { withUploads } from '../http/submitting.js';
import type { DoorServices } from '../services.js';
import { checkAction, expectationOf } from './addressing.js';
import { admit, checkStillAdmitted } from './admission.js';
import { receiptFor, replyAnswer } from './answers.js';
import type { Exchange, SoapAnswer, SoapProtocol } from './exchange.js';
import { requestOnce } from './kept/keyed-request.js';
import { foreignBlocks, refuseMandatory } from './mandatory.js';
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
    const foreign = foreignBlocks(envelope, (block) =>
      this.protocols.some((protocol) => protocol.understands(block)),
    );
    try {
      response.addressing = readAddressing(envelope);
    } finally {
      // This fault goes before any other, but is addressed like them if it can be.
      refuseMandatory(foreign);
    }
    const { addressing } = response;
    response.courtesies = checkSecurity(envelope);
    checkAction(request, envelope, addressing);

    const ownBlocks = foreign.filter((block) => !isSecurity(block));
    const arrival = { request, envelope, addressing, ownBlocks, rest };
    const exchange: Exchange = {
      caller,
      channel,
      envelope,
      addressing,
      expects: expectationOf(envelope, addressing, call.awaitsReply),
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
        exchange.expects === 'reply'
          ? this.request(call, exchange, arrival)
          : this.send(call, exchange, arrival),
    };
    return exchange;
  }

  private async send(call: SoapCall, { caller, expects }: Exchange, arrival: Arrival): Promise<SoapAnswer> {
    const { body: sent } = await submitLabelled(
      this.services,
      { ...call, caller, read: (store) => messageOf(arrival, store) },
      () => ({}),
    );
    call.response.set({ 'quayside-id': sent.id, 'quayside-status': sent.status });
    return expects === 'receipt' ? receiptFor(sent) : {};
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
