/* Reading the elements of Atom, RSS 2.0 and RSS 1.0. This loads WebAssembly, so it belongs in a task. */
import type { XmlElement } from 'libxml2-wasm';
import { invalid } from '../../sdk/protocol/errors.js';
import { parseXml } from '../xml/parse.js';
import { atomNamespace, type FeedDocument } from './jobs.js';
import { attributeList } from './xml-text.js';

const namespaces = {
  atom: atomNamespace,
  rdf: 'http://www.w3.org/1999/02/22-rdf-syntax-ns#',
  rss: 'http://purl.org/rss/1.0/',
  dc: 'http://purl.org/dc/elements/1.1/',
};

const relationRegistry = 'http://www.iana.org/assignments/relation/';

export function withRoot<Result>(document: FeedDocument, use: (root: XmlElement) => Result): Result {
  const parsed = parseXml(document.body, document.contentType);
  if ('errors' in parsed) {
    const causes = parsed.errors.map(({ field, message }) => (field ? `${message} (${field})` : message));
    throw invalid('body', `cannot be read. ${causes.join('; ')}`);
  }
  try {
    return use(parsed.root);
  } finally {
    parsed.dispose();
  }
}

export function elementsAt(element: XmlElement, path: string): XmlElement[] {
  return element.find(path, namespaces) as XmlElement[];
}

/** The text at the first of the paths that has any. */
export function textAt(element: XmlElement, ...paths: string[]): string | undefined {
  for (const path of paths) {
    const text = element.get(path, namespaces)?.content.trim();
    if (text) return text;
  }
  return undefined;
}

/** An XPath condition on an Atom link. A registered relation may be written as a name or as an IRI. */
export function hasRelation(...names: string[]): string {
  return names.map((name) => `@rel="${name}" or @rel="${relationRegistry}${name}"`).join(' or ');
}

/** Leaves a reference as it is where there is no absolute base. */
export function resolve(reference: string, base: string | undefined): string {
  return URL.canParse(reference, base) ? new URL(reference, base).href : reference;
}

/** What relative links within an element start at. */
export function baseOf(element: XmlElement | null, url: string | undefined): string | undefined {
  if (!element) return url;
  const outer = baseOf(element.parent, url);
  const own = textAt(element, '@xml:base');
  if (own === undefined || outer === undefined) return own ?? outer;
  // A base may itself be relative, which URL cannot start from.
  const placeholder = 'relative://base/';
  const resolved = resolve(own, resolve(outer, placeholder));
  return resolved.replace(placeholder, outer.startsWith('/') || own.startsWith('/') ? '/' : '');
}

/** An element as a document of its own, with the namespaces, base and language that it had from those above it. */
export function standalone(element: XmlElement, url: string | undefined): string {
  const own = element.nsDeclarations;
  const inherited = Object.entries(element.namespaces).filter(([prefix]) => !Object.hasOwn(own, prefix));
  const context = attributeList({
    ...Object.fromEntries(inherited.map(([prefix, uri]) => [prefix ? `xmlns:${prefix}` : 'xmlns', uri])),
    'xml:base': baseOf(element, url),
    'xml:lang': textAt(element, 'ancestor-or-self::*[@xml:lang][1]/@xml:lang'),
  });
  // libxml2 writes attributes in double quotes, and escapes any bracket in them.
  return written(element).replace(/^(<[^\s/>]+)([^>]*)/, (_tag, name: string, rest: string) => {
    return name + context + rest.replaceAll(/ xml:(base|lang)="[^"]*"/g, '');
  });
}

export function written(element: XmlElement): string {
  return element.toString({ format: false, encoding: 'utf-8' });
}
