import { randomUUID } from 'node:crypto';
import { type EnvelopeHead, type HeaderBlock, headersNamed } from './envelope.js';
import { SoapFault } from './fault.js';
import { type Markup, xml } from './markup.js';
import type { QName } from './names.js';
import { textOf } from './outline.js';

export const addressingNamespace = 'http://www.w3.org/2005/08/addressing';
export const anonymousAddress = `${addressingNamespace}/anonymous`;
/** The submission that came before the standard, which older systems still send. */
const earlierNamespace = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';

const headerNames = ['Action', 'MessageID', 'RelatesTo', 'To', 'From', 'ReplyTo', 'FaultTo'];
const ownConnection = [anonymousAddress, `${earlierNamespace}/role/anonymous`];

export interface Addressing {
  namespace: string;
  action?: string;
  messageId?: string;
  relatesTo?: string;
  to?: string;
  /** An address; as read, absent if it is the anonymous one. */
  replyTo?: string;
}

export function isAddressing({ namespace, name }: QName): boolean {
  return [addressingNamespace, earlierNamespace].includes(namespace) && headerNames.includes(name);
}

/** Undefined if the envelope does not use WS-Addressing. */
export function readAddressing(head: EnvelopeHead): Addressing | undefined {
  const namespace = head.headers.find((block) => block.isForUs && isAddressing(block))?.namespace;
  if (namespace === undefined) return undefined;
  const only = (name: string): HeaderBlock | undefined => {
    const [block, ...more] = headersNamed(head, namespace, name);
    // Some clients write their headers twice, which is harmless while they agree.
    if (more.some(({ text }) => text.trim() !== block?.text.trim()))
      throw addressingFault('InvalidCardinality', name, 'must be given once');
    return block;
  };
  const relations = headersNamed(head, namespace, 'RelatesTo');
  const relation = relations.find(({ attributes }) =>
    /\breply$/i.test(attributes.RelationshipType ?? 'reply'),
  );
  const replyTo = textOf(only('ReplyTo'), namespace, 'Address');
  return {
    namespace,
    action: only('Action')?.text.trim(),
    messageId: only('MessageID')?.text.trim(),
    relatesTo: (relation ?? relations[0])?.text.trim(),
    to: only('To')?.text.trim(),
    replyTo: ownConnection.includes(replyTo ?? '') ? undefined : replyTo,
  };
}

export function writeAddressing({
  namespace,
  action,
  messageId,
  relatesTo,
  to,
  replyTo,
}: Addressing): Markup[] {
  const blocks = {
    Action: action,
    MessageID: messageId,
    RelatesTo: relatesTo,
    To: to,
    ReplyTo: replyTo && xml`<wsa:Address>${replyTo}</wsa:Address>`,
  };
  return Object.entries(blocks).flatMap(([name, value]) =>
    value ? [xml`<wsa:${name} xmlns:wsa="${namespace}">${value}</wsa:${name}>`] : [],
  );
}

/** The headers of an answer. */
export function answering({ namespace, messageId }: Addressing, action: string): Markup[] {
  return writeAddressing({ namespace, action, messageId: `urn:uuid:${randomUUID()}`, relatesTo: messageId });
}

export function addressingFault(kind: string, header: string, reason: string): SoapFault {
  return new SoapFault('Sender', `wsa:${header} ${reason}`, {
    subcodes: ['InvalidAddressingHeader', kind].map((name) => ({ namespace: addressingNamespace, name })),
    detail: xml`<wsa:ProblemHeaderQName xmlns:wsa="${addressingNamespace}">wsa:${header}</wsa:ProblemHeaderQName>`,
    action: `${addressingNamespace}/fault`,
  });
}
