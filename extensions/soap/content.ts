import { randomInt } from 'node:crypto';
import { declarations, Markup, type Namespaces, xml } from './markup.js';
import { envelopeNamespaces, ownNamespace, type SoapVersion, versionOf } from './names.js';
import type { XmlElement } from './outline.js';

/** What a Body holds, as it was written. */
export interface Content {
  xml: string;
  /** Those that `xml` inherits. A sole element has them in its own start tag instead. */
  namespaces: Namespaces;
  /** Set if there is one element and no text beside it. */
  element?: XmlElement;
}

/** What is inside the last element of `path`, which leads down from the root. */
export function contentOf(source: string, path: XmlElement[]): Content {
  const parent = path.at(-1) as XmlElement;
  const [element] = parent.children;
  const hasText = /[^ \t\r\n]/.test(parent.text);
  if (parent.childCount === 0 && !hasText) return { xml: '', namespaces: {} };
  if (!element || parent.childCount > 1 || hasText) {
    const inner = source.slice(...parent.inner);
    return { xml: inner, namespaces: inheritedBy(inner, path) };
  }

  const written = source.slice(...element.outer);
  const missing = Object.entries(inheritedBy(written, path)).filter(
    ([prefix]) => !Object.hasOwn(element.namespaces, prefix),
  );
  const nameEnd = written.search(/[ \t\r\n/>]/);
  const added = Object.fromEntries(missing);
  return {
    xml: written.slice(0, nameEnd) + declarations(added).xml + written.slice(nameEnd),
    namespaces: {},
    element: { ...element, namespaces: { ...added, ...element.namespaces } },
  };
}

/** All in scope, since a prefix may occur in a value, such as xsi:type's. Only the wrapping's own are dropped if unused. */
export function inheritedBy(written: string, path: XmlElement[]): Namespaces {
  const inScope = new Map(path.flatMap(({ namespaces }) => Object.entries(namespaces)));
  for (const { prefix, ...name } of path) {
    const isWrapping = versionOf(name) !== undefined || name.namespace === ownNamespace;
    const isUnused = isWrapping && prefix !== '' && !written.includes(`${prefix}:`);
    if (isUnused && inScope.get(prefix) === name.namespace) inScope.delete(prefix);
  }
  // Generated clients make ours the default, and then paste in XML that was meant to have none.
  if (inScope.get('') === ownNamespace) inScope.delete('');
  return Object.fromEntries(inScope);
}

/** Puts content into one of SOAP's elements, under a prefix that the content leaves free. */
export function enclose(
  version: SoapVersion,
  name: 'Header' | 'Body',
  content: Content,
  isDocument = false,
): Markup {
  const namespace = envelopeNamespaces[version];
  const prefix = freePrefix('soap', namespace, content);
  const own = isDocument || prefix !== 'soap' ? { [prefix]: namespace } : {};
  return xml`<${prefix}:${name}${declarations({ ...own, ...content.namespaces })}>${new Markup(content.xml)}</${prefix}:${name}>`;
}

/** Puts content into one of our own elements. */
export function wrap(name: string, content: Content): Content {
  const prefix = freePrefix('q', ownNamespace, content);
  const wrapped = xml`<${prefix}:${name} xmlns:${prefix}="${ownNamespace}">${new Markup(content.xml)}</${prefix}:${name}>`;
  return { xml: wrapped.xml, namespaces: content.namespaces };
}

function freePrefix(stem: string, namespace: string, { namespaces }: Content): string {
  let prefix = stem;
  for (let number = 1; (namespaces[prefix] ?? namespace) !== namespace; number++) prefix = `${stem}${number}`;
  return prefix;
}

/** Adds attributes of one namespace to an element as it was written, under a prefix that it does not use. */
export function withAttributes(
  written: string,
  namespace: string,
  attributes: Record<string, string>,
): Markup {
  let prefix = 'added';
  while (written.includes(prefix)) prefix += String(randomInt(10));
  const pairs = Object.entries(attributes).map(([name, value]) => xml` ${prefix}:${name}="${value}"`);
  const nameEnd = written.search(/[ \t\r\n/>]/);
  const added = pairs.length > 0 ? xml`${declarations({ [prefix]: namespace })}${pairs}`.xml : '';
  return new Markup(written.slice(0, nameEnd) + added + written.slice(nameEnd));
}

/** What is inside a child of the sole element. */
export function contentOfChild({ xml: written, element }: Content, child: XmlElement): Content | undefined {
  if (!element) return undefined;
  // Places count from the start of the source, and declarations have been added since. The end is what still fits.
  const source = written.padStart(element.outer[1]).slice(-element.outer[1]);
  return contentOf(source, [element, child]);
}

/** Content as a document: its sole element, or else the Body with all that is in it. Nothing stays nothing. */
export function documentOf(version: SoapVersion, content: Content): string {
  return content.element || content.xml === '' ? content.xml : enclose(version, 'Body', content, true).xml;
}
