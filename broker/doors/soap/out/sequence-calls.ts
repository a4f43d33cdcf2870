import { randomUUID } from 'node:crypto';
import { anonymousAddress, addressingNamespace } from '../../../../extensions/soap/addressing.js';
import { headersNamed } from '../../../../extensions/soap/envelope.js';
import { type Markup, xml } from '../../../../extensions/soap/markup.js';
import { isNamed } from '../../../../extensions/soap/names.js';
import { textOf } from '../../../../extensions/soap/outline.js';
import type { Result } from '../../webhooks/exchange.js';
import type { Connection } from '../../webhooks/formats.js';
import {
  about,
  acknowledges,
  actionOf,
  type Place,
  writeAcknowledgement,
  writePlace,
  wsrm,
} from '../reliable/vocabulary.js';
import { type Letter, protocolLetter } from './letter.js';
import { callService, type Response } from './service.js';

/** `sequence lost`: the service no longer has the sequence, or has closed it without the message. */
export type Receipt = 'acknowledged' | 'missing' | 'sequence lost' | 'unknown';

const anonymous = xml`<wsa:Address xmlns:wsa="${addressingNamespace}">${anonymousAddress}</wsa:Address>`;
const endings = ['UnknownSequence', 'SequenceTerminated', 'MessageNumberRollover'];

/** What a source says to a service, and what it makes of the answers. */
export class SequenceCalls {
  private closed: string | undefined;
  private latestReply: Place | undefined;

  constructor(private readonly connection: Connection) {}

  /** Always with an Offer, which services that respond insist on and others decline. Returns the identifier. */
  async create(): Promise<string | Result> {
    const offer = about(
      'Offer',
      `urn:uuid:${randomUUID()}`,
      xml`<wsrm:Endpoint>${anonymous}</wsrm:Endpoint>`,
    );
    const body = xml`<wsrm:CreateSequence xmlns:wsrm="${wsrm}"><wsrm:AcksTo>${anonymous}</wsrm:AcksTo>${offer}</wsrm:CreateSequence>`;
    this.latestReply = undefined;
    const { envelope, result } = await this.call('CreateSequence', [], body);
    const created = envelope?.body.element;
    const identifier =
      isNamed(created, wsrm, 'CreateSequenceResponse') && textOf(created, wsrm, 'Identifier');
    if (identifier) return identifier;
    const error = `No sequence was created. ${result.error ?? 'The answer is no CreateSequenceResponse'}`;
    // It is not the message's fault.
    return { ...result, outcome: result.outcome === 'interrupted' ? 'interrupted' : 'unavailable', error };
  }

  async send(letter: Letter, place: Place): Promise<Response> {
    const headers = [
      writePlace(letter.version, place),
      about('AckRequested', place.identifier),
      ...this.repliesReceived({ isFinal: false }),
    ];
    const response = await callService(this.connection, {
      ...letter,
      headers: [...letter.headers, ...headers],
    });
    if (response.place?.number) this.latestReply = response.place;
    return response;
  }

  /** Asks if the answer does not say. Some services say what they have only when the sequence is closed. */
  async receiptOf(response: Response, place: Place): Promise<Receipt> {
    if (response.envelope?.body.xml && !response.fault) return 'acknowledged';
    return (
      readReceipt(response, place) ??
      (await this.ask(place)) ??
      readReceipt(await this.close(place), place) ??
      'unknown'
    );
  }

  hasClosed({ identifier }: Place): boolean {
    return this.closed === identifier;
  }

  /** If the service does not hear of it, the sequence expires there. */
  async terminate(last: Place): Promise<void> {
    if (!this.hasClosed(last)) await this.close(last);
    await this.call(
      'TerminateSequence',
      this.repliesReceived({ isFinal: true }),
      ending('TerminateSequence', last),
    );
  }

  private async ask(place: Place): Promise<Receipt | undefined> {
    const response = await this.call('AckRequested', [about('AckRequested', place.identifier)]);
    return response.isSoap ? readReceipt(response, place) : 'unknown';
  }

  private close(last: Place): Promise<Response> {
    this.closed = last.identifier;
    return this.call('CloseSequence', this.repliesReceived({ isFinal: true }), ending('CloseSequence', last));
  }

  /** Requests go one at a time, so no reply before the latest is still wanted. The replies' sequence ends with ours. */
  private repliesReceived({ isFinal }: { isFinal: boolean }): Markup[] {
    if (!this.latestReply) return [];
    const { identifier, number } = this.latestReply;
    return [writeAcknowledgement({ identifier, ranges: [[1, number]], isFinal })];
  }

  private call(name: string, headers: Markup[], body?: Markup): Promise<Response> {
    return callService(this.connection, protocolLetter(this.connection, actionOf(name), headers, body));
  }
}

/** The name of the standard fault that an answer is, if any. */
export function sequenceFaultOf({ envelope, fault }: Response): string | undefined {
  if (!envelope || !fault) return undefined;
  const [header] = headersNamed(envelope, wsrm, 'SequenceFault');
  const subcode = fault.terms.subcodes?.find(({ namespace }) => namespace === wsrm);
  return subcode?.name ?? textOf(header, wsrm, 'FaultCode')?.split(':').at(-1);
}

function readReceipt(response: Response, place: Place): Receipt | undefined {
  const own = response.acknowledgements.filter(({ identifier }) => identifier === place.identifier);
  if (own.some((acknowledgement) => acknowledges(acknowledgement, place))) return 'acknowledged';
  if (own.some(({ isFinal }) => isFinal) || endings.includes(sequenceFaultOf(response) ?? ''))
    return 'sequence lost';
  if (own.length === 0) return undefined;
  return sequenceFaultOf(response) === 'SequenceClosed' ? 'sequence lost' : 'missing';
}

function ending(name: string, { identifier, number }: Place): Markup {
  return about(name, identifier, xml`<wsrm:LastMsgNumber>${number}</wsrm:LastMsgNumber>`);
}
