import { declarations, Markup, type Namespaces, xml } from './markup.js';
import { envelopeNamespaces, type SoapVersion, versionOf } from './names.js';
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

/** All in scope, since a prefix may occur in a value, such as xsi:type's. Only SOAP's own is dropped if unused. */
export function inheritedBy(written: string, path: XmlElement[]): Namespaces {
  const inScope = new Map(path.flatMap(({ namespaces }) => Object.entries(namespaces)));
  for (const { prefix, ...name } of path) {
    const isOwn = prefix !== '' && versionOf(name) && inScope.get(prefix) === name.namespace;
    if (isOwn && !written.includes(`${prefix}:`)) inScope.delete(prefix);
  }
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
  let prefix = 'soap';
  for (let number = 1; (content.namespaces[prefix] ?? namespace) !== namespace; number++)
    prefix = `soap${number}`;
  const own = isDocument || prefix !== 'soap' ? { [prefix]: namespace } : {};
  return xml`<${prefix}:${name}${declarations({ ...own, ...content.namespaces })}>${new Markup(content.xml)}</${prefix}:${name}>`;
}

/** Content as a document: its sole element, or else the Body with all that is in it. Nothing stays nothing. */
export function documentOf(version: SoapVersion, content: Content): string {
  return content.element || content.xml === '' ? content.xml : enclose(version, 'Body', content, true).xml;
}
