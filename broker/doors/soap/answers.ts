import { addressingNamespace } from '../../../extensions/soap/addressing.js';
import { type Content, contentOfChild, documentOf, wrap } from '../../../extensions/soap/content.js';
import { faultOf, readFault, SoapFault, statusOfFault, writeFault } from '../../../extensions/soap/fault.js';
import { Markup, xml } from '../../../extensions/soap/markup.js';
import {
  actionOf,
  envelopeNamespaces,
  ownNamespace,
  type SoapVersion,
} from '../../../extensions/soap/names.js';
import { readMessageAsSoap } from '../../../extensions/soap/reading.js';
import type { Sent } from '../../../sdk/protocol/api/messages.js';
import { headerAt } from '../../../sdk/protocol/batch.js';
import { type Answer, providerError } from '../../../sdk/protocol/call.js';
import { withContentIds } from '../../../sdk/protocol/soap.js';
import { requireMessage } from '../http/tracking.js';
import type { DoorServices } from '../services.js';
import type { Exchange, SoapAnswer } from './exchange.js';
import type { OutgoingPart } from './mtom.js';

export const faultAction = `${addressingNamespace}/soap/fault`;

export function receiptFor(sent: Sent): SoapAnswer {
  const numbers =
    sent.status === 'published' &&
    xml`<Sequence>${sent.sequence}</Sequence><Recipients>${sent.recipients}</Recipients>`;
  return {
    action: actionOf('SendResponse'),
    body: xml`<SendResponse xmlns="${ownNamespace}"><Id>${sent.id}</Id><Status>${sent.status}</Status>${numbers}</SendResponse>`,
  };
}

export function faultAnswer(version: SoapVersion, fault: SoapFault): SoapAnswer {
  return {
    status: statusOfFault(version, fault),
    action: fault.terms.action ?? faultAction,
    body: writeFault(version, fault),
  };
}

/** A provider's reply, or its error as a fault. */
export async function replyAnswer(
  services: DoorServices,
  { envelope: { version, operation }, addressing }: Pick<Exchange, 'envelope' | 'addressing'>,
  reply: Answer,
): Promise<SoapAnswer> {
  const { body } = await readMessageAsSoap(services.workshop, reply.body, reply.contentType);
  const attachments = await partsOf(services, reply);
  const fault = readFault(body.element);
  if (fault) return { ...passOn(version, fault, body), attachments };
  if (reply.reply?.isError) return { ...faultAnswer(version, faultOf(providerError(reply))), attachments };
  if (operation)
    return { action: actionOf('RequestResponse'), body: wrap('RequestResponse', body), attachments };
  const usual = addressing?.action ? `${addressing.action}Response` : actionOf('RequestResponse');
  return { action: reply.type ?? usual, body, attachments };
}

/** A provider's own Fault goes on as it is, unless the caller speaks the other version. */
function passOn(version: SoapVersion, fault: SoapFault, body: Content): SoapAnswer {
  if (body.element?.namespace === envelopeNamespaces[version])
    return { ...faultAnswer(version, fault), body };
  const holder = body.element?.children.find(({ name }) => name.toLowerCase() === 'detail');
  const content = holder && contentOfChild(body, holder);
  const detail = content && new Markup(documentOf(version, content));
  return faultAnswer(version, new SoapFault(fault.code, fault.message, { ...fault.terms, detail }));
}

async function partsOf(services: DoorServices, reply: Answer): Promise<OutgoingPart[]> {
  if (reply.attachments.length === 0) return [];
  const { entry, index } = await requireMessage(services, reply.id);
  return withContentIds(headerAt(entry, index).attachments ?? [], reply.headers);
}
