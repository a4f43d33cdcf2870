import { randomUUID } from 'node:crypto';
import { invalid } from '../../sdk/protocol/errors.js';
import { contentOf, withAttributes } from './content.js';
import { type EnvelopeHead, type HeaderBlock, headersNamed } from './envelope.js';
import { SoapFault } from './fault.js';
import { Markup, xml } from './markup.js';
import type { QName } from './names.js';
import { childOf, textOf } from './outline.js';

export const addressingNamespace = 'http://www.w3.org/2005/08/addressing';
export const anonymousAddress = `${addressingNamespace}/anonymous`;
/** The submission that came before the standard, which older systems still send. */
const earlierNamespace = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';

const headerNames = ['Action', 'MessageID', 'RelatesTo', 'To', 'From', 'ReplyTo', 'FaultTo'];
const earlierAnonymous = `${earlierNamespace}/role/anonymous`;
const ownConnection = [anonymousAddress, earlierAnonymous];
/** Each gets a copy of every namespace in scope. */
const mostParameters = 16;

export interface Addressing {
  namespace: string;
  action?: string;
  messageId?: string;
  relatesTo?: string;
  to?: string;
  /** An address; as read, absent if it is the anonymous one. */
  replyTo?: string;
  /** As read: the blocks that the sender wants on a reply, and on a fault. */
  parameters?: { reply: Markup[]; fault: Markup[] };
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
    parameters: {
      reply: referenceParameters(head, only('ReplyTo')),
      fault: referenceParameters(head, only('FaultTo') ?? only('ReplyTo')),
    },
  };
}

/** Those of an endpoint that is the sender's own connection, each as a header block. The earlier version has properties too. */
function referenceParameters(head: EnvelopeHead, endpoint: HeaderBlock | undefined): Markup[] {
  return ['ReferenceProperties', 'ReferenceParameters'].flatMap((name) => blocksIn(head, endpoint, name));
}

function blocksIn(
  { headerNamespaces }: EnvelopeHead,
  endpoint: HeaderBlock | undefined,
  name: string,
): Markup[] {
  const holder = endpoint && childOf(endpoint, endpoint.namespace, name);
  if (!holder || !ownConnection.includes(textOf(endpoint, endpoint.namespace, 'Address') ?? '')) return [];
  if (holder.childCount > mostParameters)
    throw invalid(`wsa:${endpoint.name}`, `may have ${mostParameters} reference parameters`, 'too_large');
  // Places count from the start of the envelope.
  const source = endpoint.xml.padStart(endpoint.outer[1]);
  const scope = { ...endpoint, namespaces: { ...headerNamespaces, ...endpoint.namespaces } };
  return holder.children.map((child) => {
    const { xml: block } = contentOf(source, [
      scope,
      { ...holder, text: '', children: [child], childCount: 1 },
    ]);
    const isMarked = `{${addressingNamespace}}IsReferenceParameter` in child.attributes;
    if (isMarked || endpoint.namespace === earlierNamespace) return new Markup(block);
    return withAttributes(block, addressingNamespace, { IsReferenceParameter: 'true' });
  });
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

/** The headers of an answer. The earlier version insists on a To, and has one action for all faults. */
export function answering(
  { namespace, messageId, parameters }: Addressing,
  action: string,
  isFault: boolean,
): Markup[] {
  const earlier = namespace === earlierNamespace && {
    to: earlierAnonymous,
    action: isFault ? `${earlierNamespace}/fault` : action,
  };
  return [
    ...writeAddressing({
      namespace,
      action,
      messageId: `urn:uuid:${randomUUID()}`,
      relatesTo: messageId,
      ...earlier,
    }),
    ...(parameters?.[isFault ? 'fault' : 'reply'] ?? []),
  ];
}

export function addressingFault(kind: string, header: string, reason: string): SoapFault {
  const detail = xml`<wsa:ProblemHeaderQName xmlns:wsa="${addressingNamespace}">wsa:${header}</wsa:ProblemHeaderQName>`;
  return new SoapFault('Sender', `wsa:${header} ${reason}`, {
    subcodes: ['InvalidAddressingHeader', kind].map((name) => ({ namespace: addressingNamespace, name })),
    detail,
    detailHeader: xml`<wsa:FaultDetail xmlns:wsa="${addressingNamespace}">${detail}</wsa:FaultDetail>`,
    action: `${addressingNamespace}/fault`,
  });
}
