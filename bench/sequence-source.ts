/* A source of WS-ReliableMessaging that says only what it is told to, and shares no XML code with the product. */
import { request } from 'undici';

export const wsrm = 'http://docs.oasis-open.org/ws-rx/wsrm/200702';
const wsa = 'http://www.w3.org/2005/08/addressing';
const anonymous = `<a:Address>${wsa}/anonymous</a:Address>`;

const dialects = {
  '1.1': { namespace: 'http://schemas.xmlsoap.org/soap/envelope/', mediaType: 'text/xml' },
  '1.2': { namespace: 'http://www.w3.org/2003/05/soap-envelope', mediaType: 'application/soap+xml' },
};

export interface Answer {
  status: number;
  text: string;
  /** What it acknowledges. */
  ranges: [number, number][];
}

export function basic(member: string, password: string): string {
  return `Basic ${btoa(`${member}:${password}`)}`;
}

export class SequenceSource {
  identifier = '';

  constructor(
    public url: string,
    private readonly authorization: string,
    private readonly version: keyof typeof dialects = '1.2',
  ) {}

  /** The prefixes `s`, `a` and `r` stand for SOAP, WS-Addressing and WS-ReliableMessaging. */
  async post(action: string, headers: string, body = ''): Promise<Answer> {
    const { namespace, mediaType } = dialects[this.version];
    const response = await request(this.url, {
      method: 'POST',
      headers: { authorization: this.authorization, 'content-type': mediaType },
      body:
        `<s:Envelope xmlns:s="${namespace}" xmlns:a="${wsa}" xmlns:r="${wsrm}">` +
        `<s:Header><a:Action>${action}</a:Action>${headers}</s:Header><s:Body>${body}</s:Body></s:Envelope>`,
    });
    const text = await response.body.text();
    const ranges = [...text.matchAll(/Lower="(\d+)" Upper="(\d+)"/g)];
    return {
      status: response.statusCode,
      text,
      ranges: ranges.map(([, lower, upper]) => [Number(lower), Number(upper)]),
    };
  }

  async create({ offer = '', expires = '', acksTo = anonymous } = {}): Promise<Answer> {
    const terms = [
      `<r:AcksTo>${acksTo}</r:AcksTo>`,
      expires && `<r:Expires>${expires}</r:Expires>`,
      offer &&
        `<r:Offer><r:Identifier>${offer}</r:Identifier><r:Endpoint>${anonymous}</r:Endpoint></r:Offer>`,
    ];
    const answer = await this.post(
      `${wsrm}/CreateSequence`,
      '',
      `<r:CreateSequence>${terms.join('')}</r:CreateSequence>`,
    );
    this.identifier = /Identifier>([^<]+)/.exec(answer.text)?.[1] ?? this.identifier;
    return answer;
  }

  send(number: number | string, body: string, headers = ''): Promise<Answer> {
    const place = `<r:Sequence s:mustUnderstand="1">${this.naming}<r:MessageNumber>${number}</r:MessageNumber></r:Sequence>`;
    return this.post('urn:example:action', place + headers, body);
  }

  requestAcknowledgement(): Promise<Answer> {
    return this.post(`${wsrm}/AckRequested`, `<r:AckRequested>${this.naming}</r:AckRequested>`);
  }

  acknowledgeReplies(offer: string, through: number): Promise<Answer> {
    const content = `<r:Identifier>${offer}</r:Identifier><r:AcknowledgementRange Lower="1" Upper="${through}"/>`;
    return this.post(
      `${wsrm}/SequenceAcknowledgement`,
      `<r:SequenceAcknowledgement>${content}</r:SequenceAcknowledgement>`,
    );
  }

  end(how: 'CloseSequence' | 'TerminateSequence', lastNumber?: number): Promise<Answer> {
    const last = lastNumber === undefined ? '' : `<r:LastMsgNumber>${lastNumber}</r:LastMsgNumber>`;
    return this.post(`${wsrm}/${how}`, '', `<r:${how}>${this.naming}${last}</r:${how}>`);
  }

  private get naming(): string {
    return `<r:Identifier>${this.identifier}</r:Identifier>`;
  }
}
