import { randomUUID } from 'node:crypto';
import { isAddressing, readAddressing } from '../../../../extensions/soap/addressing.js';
import type { Content } from '../../../../extensions/soap/content.js';
import { carryOver, type EnvelopeHead } from '../../../../extensions/soap/envelope.js';
import { Markup, type Namespaces, xml } from '../../../../extensions/soap/markup.js';
import { actionOf, type SoapVersion } from '../../../../extensions/soap/names.js';
import { readEnvelope, readMessageAsSoap } from '../../../../extensions/soap/reading.js';
import { isSecurity } from '../../../../extensions/soap/security.js';
import type { Envelope } from '../../../../sdk/protocol/api/messages.js';
import { headerAt, sum } from '../../../../sdk/protocol/batch.js';
import { invalid } from '../../../../sdk/protocol/errors.js';
import { MiB } from '../../../../sdk/protocol/limits.js';
import { requireMessage } from '../../http/tracking.js';
import { envelopeHeaders } from '../../webhooks/envelope-headers.js';
import { idOf } from '../../webhooks/exchange.js';
import type { Connection, Message } from '../../webhooks/formats.js';
import { blocksHeader } from '../message.js';
import { withContentIds } from '../../../../sdk/protocol/soap.js';
import type { OutgoingPart } from '../mtom.js';
import { wsrm } from '../reliable/vocabulary.js';

/** A request is signed as a whole, and so is held in memory. */
const attachmentBytes = 32 * MiB;

/** What goes to a service in one request, but for the headers that every request has. */
export interface Letter {
  /** The same in every attempt. */
  id: string;
  version: SoapVersion;
  action: string;
  hasAddressing: boolean;
  headers: Markup[];
  headerNamespaces?: Namespaces;
  body?: Markup | Content;
  parts?: OutgoingPart[];
  httpHeaders?: Record<string, string>;
  /** Of the message, unless this is one of the protocol's own. */
  envelope?: Envelope;
}

export function protocolLetter(
  { endpoint }: Connection,
  action: string,
  headers: Markup[],
  body?: Markup,
): Letter {
  return {
    id: randomUUID(),
    version: endpoint.soap?.version ?? '1.1',
    action,
    hasAddressing: true,
    headers,
    body,
  };
}

export async function letterOf(connection: Connection, message: Message): Promise<Letter> {
  const { services, endpoint } = connection;
  const { envelope } = message;
  const { action, addressing, reliable = false } = endpoint.soap ?? {};
  const reading = await readMessageAsSoap(services.workshop, message.body, envelope.contentType);
  const { [blocksHeader]: blocks, ...otherHeaders } = envelope.headers;
  const head = reading.head ?? (blocks === undefined ? undefined : await headIn(connection, blocks));
  if (reading.body.element?.namespace === wsrm)
    throw invalid('body', 'is a request of WS-ReliableMessaging itself');

  const version = endpoint.soap?.version ?? (reliable ? undefined : reading.head?.version) ?? '1.1';
  // A sender has no say in where the service answers, in the sequence, or in whose name the member logs in.
  const ownBlocks = head?.headers
    .filter(
      (block) => !isAddressing(block) && block.namespace !== wsrm && !(endpoint.login && isSecurity(block)),
    )
    .map((block) => carryOver(block, head.version, version));
  const given = head && readAddressing(head);
  const hasAddressing = reliable || (addressing ?? given !== undefined);
  const usualAction = hasAddressing ? actionOf(envelope.request ? 'Request' : 'Send') : '';
  return {
    id: idOf([message]),
    version,
    action: action || (envelope.type ?? given?.action ?? usualAction),
    hasAddressing,
    headers: ownBlocks ?? [],
    headerNamespaces: head?.headerNamespaces,
    body: reading.body,
    parts: await partsOf(connection, envelope),
    httpHeaders: envelopeHeaders({ ...envelope, headers: otherHeaders }),
    envelope,
  };
}

/** The door has kept the sender's header blocks as one Header, of the version that the sender spoke. */
async function headIn({ services }: Connection, header: string): Promise<EnvelopeHead> {
  const { body } = await readMessageAsSoap(services.workshop, Buffer.from(header), 'application/xml');
  const namespace = body.element?.name === 'Header' ? body.element.namespace : undefined;
  if (namespace === undefined) throw invalid(`headers.${blocksHeader}`, 'must be a SOAP Header');
  const whole = xml`<e:Envelope xmlns:e="${namespace}">${new Markup(body.xml)}<e:Body/></e:Envelope>`;
  return readEnvelope(services.workshop, Buffer.from(whole.xml), 'application/xml');
}

async function partsOf(
  { services }: Connection,
  { id, attachments, headers }: Envelope,
): Promise<OutgoingPart[]> {
  if (attachments.length === 0) return [];
  if (sum(attachments.map(({ size }) => size)) > attachmentBytes)
    throw invalid('attachments', `must not be larger than ${attachmentBytes} bytes together`, 'too_large');
  const { entry, index } = await requireMessage(services, id);
  return withContentIds(headerAt(entry, index).attachments ?? [], headers);
}
