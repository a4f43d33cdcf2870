import { invalid } from '../../sdk/protocol/errors.js';
import { type Content, contentOf, enclose, inheritedBy, withAttributes } from './content.js';
import { SoapFault } from './fault.js';
import { Markup, type Namespaces, xml } from './markup.js';
import {
  envelopeNamespaces,
  isNamed,
  isSoap,
  mediaTypes,
  type Operation,
  operations,
  ownNamespace,
  type SoapVersion,
  versionOf,
} from './names.js';
import { outlineLength, type XmlElement } from './outline.js';

export interface HeaderBlock extends XmlElement {
  /** As it was written; it needs the envelope's `headerNamespaces`. */
  xml: string;
  /** False if it is addressed to some other role. */
  isForUs: boolean;
  mustUnderstand: boolean;
}

export interface EnvelopeHead {
  version: SoapVersion;
  headers: HeaderBlock[];
  headerNamespaces: Namespaces;
}

export interface Envelope extends EnvelopeHead {
  body: Content;
  /** Set if the Body holds the wrapper of one of the WSDL's operations; `body` is then what that holds. */
  operation?: Operation;
  /** The Content-IDs that its xop:Include elements name. */
  includes: string[];
}

const roleAttributes = { '1.1': 'actor', '1.2': 'role' } as const;
const ourRoles = new Set([
  '',
  'http://schemas.xmlsoap.org/soap/actor/next',
  `${envelopeNamespaces['1.2']}/role/next`,
  `${envelopeNamespaces['1.2']}/role/ultimateReceiver`,
]);

export function headOf(source: string, root: XmlElement): EnvelopeHead {
  const { version, header } = partsOf(root);
  const headers = (header?.children ?? []).map((block) => {
    const attribute = (name: string): string => block.attributes[`{${root.namespace}}${name}`]?.trim() ?? '';
    return {
      ...block,
      xml: source.slice(...block.outer),
      isForUs: ourRoles.has(attribute(roleAttributes[version])),
      mustUnderstand: !['', '0', 'false'].includes(attribute('mustUnderstand')),
    };
  });
  const headerNamespaces = header ? inheritedBy(source.slice(...header.inner), [root, header]) : {};
  return { version, headers, headerNamespaces };
}

export function bodyOf(
  source: string,
  root: XmlElement,
  unwraps: boolean,
): Pick<Envelope, 'body' | 'operation'> {
  const { header, body } = partsOf(root);
  if (root.childCount > (header ? 2 : 1)) throw invalid('Envelope', 'must have nothing after its Body');
  const wrapper = unwraps && body.childCount === 1 && !body.text.trim() ? body.children[0] : undefined;
  const operation = operations.find((name) => isNamed(wrapper, ownNamespace, name));
  return { operation, body: contentOf(source, wrapper && operation ? [root, body, wrapper] : [root, body]) };
}

function partsOf(root: XmlElement): { version: SoapVersion; header?: XmlElement; body: XmlElement } {
  const version = isSoap(root, 'Envelope') ? versionOf(root) : undefined;
  if (!version) throw versionMismatch();
  const [first, second] = root.children;
  const header = isNamed(first, root.namespace, 'Header') ? first : undefined;
  const body = header ? second : first;
  if (!body && root.childCount > 1) throw headerTooLarge();
  if (!body || !isNamed(body, root.namespace, 'Body'))
    throw invalid('Envelope', 'must hold a Body, with nothing before it but a Header');
  return { version, header, body };
}

export function headerTooLarge(): Error {
  return invalid('Header', `must end within the first ${outlineLength / 1024} KiB`, 'too_large');
}

export function versionMismatch(): SoapFault {
  const supported = (['1.2', '1.1'] as const).map(
    (version) => xml`<up:SupportedEnvelope qname="v:Envelope" xmlns:v="${envelopeNamespaces[version]}"/>`,
  );
  return new SoapFault('VersionMismatch', 'The document is not an Envelope of SOAP 1.1 or 1.2', {
    headers: [xml`<up:Upgrade xmlns:up="${envelopeNamespaces['1.2']}">${supported}</up:Upgrade>`],
  });
}

/** The blocks with this name that are addressed to us. */
export function headersNamed({ headers }: EnvelopeHead, namespace: string, name: string): HeaderBlock[] {
  return headers.filter((block) => block.isForUs && isNamed(block, namespace, name));
}

/** A block for an envelope that may be of the other version, which heeds only attributes of its own namespace. */
export function carryOver(block: HeaderBlock, from: SoapVersion, to: SoapVersion): Markup {
  const namespace = envelopeNamespaces[to];
  if (from === to || Object.keys(block.attributes).some((name) => name.startsWith(`{${namespace}}`)))
    return new Markup(block.xml);
  const role = block.attributes[`{${envelopeNamespaces[from]}}${roleAttributes[from]}`] ?? '';
  return withAttributes(block.xml, namespace, {
    ...(block.mustUnderstand && { mustUnderstand: '1' }),
    ...(!block.isForUs && { [roleAttributes[to]]: role }),
  });
}

/** Markup in `headers` and `body` declares its own namespaces, but may use the prefix `soap`. */
export function writeEnvelope(
  version: SoapVersion,
  headers: Markup[],
  body: Markup | Content = xml``,
  headerNamespaces: Namespaces = {},
): Buffer {
  const blocks = { xml: xml`${headers}`.xml, namespaces: headerNamespaces };
  const content = body instanceof Markup ? { xml: body.xml, namespaces: {} } : body;
  const parts = [headers.length > 0 && enclose(version, 'Header', blocks), enclose(version, 'Body', content)];
  const envelope = xml`<soap:Envelope xmlns:soap="${envelopeNamespaces[version]}">${parts}</soap:Envelope>`;
  return Buffer.from(`<?xml version="1.0" encoding="UTF-8"?>${withoutInstructions(envelope.xml)}`);
}

/** SOAP forbids processing instructions. A comment takes each one's place, so that the text around it cannot join into `]]>`. */
function withoutInstructions(source: string): string {
  if (!source.includes('<?')) return source;
  return source.replaceAll(/<!\[CDATA\[.*?]]>|<!--.*?-->|<\?.*?\?>/gs, (part) =>
    part.startsWith('<?') ? '<!---->' : part,
  );
}

export function contentTypeOf(version: SoapVersion): string {
  return `${mediaTypes[version]}; charset=utf-8`;
}
