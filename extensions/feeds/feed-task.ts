import { hash } from 'node:crypto';
import type { XmlElement } from 'libxml2-wasm';
import { invalid } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import {
  baseOf,
  elementsAt,
  hasRelation,
  resolve,
  standalone,
  textAt,
  withRoot,
  written,
} from './elements.js';
import { atomEntryType, type Feed, type FeedDocument, type FeedEntry, reading, rssItemType } from './jobs.js';

const mostEntries = 10_000;
/** Each entry repeats what it inherits, so a small feed could otherwise make a great deal. */
const mostBytes = 32 * MiB;

const formats = [
  { root: 'self::atom:feed', entries: 'atom:entry', contentType: atomEntryType },
  { root: 'self::rss[channel]', entries: 'channel/item', contentType: rssItemType },
  { root: 'self::rdf:RDF[rss:channel]', entries: 'rss:item', contentType: rssItemType },
];

/** In Atom, an entry that lacks one of these has its feed's. */
const inheritable = [
  { inFeed: 'atom:author', inEntry: '(.|atom:source)/atom:author' },
  { inFeed: 'atom:rights', inEntry: 'atom:rights' },
];

export default reading((document: FeedDocument) => withRoot(document, (root) => readFeed(root, document)));

function readFeed(root: XmlElement, { body, contentType, url }: FeedDocument): Feed {
  if (elementsAt(root, 'self::atom:entry').length > 0) {
    const charset = /;\s*charset=[^;]+/i.exec(contentType)?.[0] ?? '';
    return { isEntry: true, entries: [{ ...labelsOf(root), contentType: atomEntryType + charset, body }] };
  }
  const format = formats.find((candidate) => elementsAt(root, candidate.root).length > 0);
  if (!format) {
    const found = `<${root.name.slice(0, 100)}> in the namespace "${root.namespaceUri.slice(0, 100)}"`;
    throw invalid('body', `must be Atom 1.0, RSS 2.0 or RSS 1.0, but its root is ${found}`);
  }
  const elements = elementsAt(root, format.entries);
  if (elements.length > mostEntries)
    throw invalid('body', `must not have more than ${mostEntries} entries`, 'too_large');

  const bequests = inheritable.map(({ inFeed, inEntry }) => ({
    inEntry,
    xml: elementsAt(root, inFeed)
      .map((element) => standalone(element, undefined))
      .join(''),
  }));
  let size = 0;
  const entries = oldestFirst(elements).map((element): FeedEntry => {
    const entry = Buffer.from(withInherited(element, standalone(element, url), bequests));
    if ((size += entry.length) > mostBytes)
      throw invalid('body', `must not have entries of more than ${mostBytes} bytes together`, 'too_large');
    return { ...labelsOf(element), contentType: format.contentType, body: entry };
  });
  const [link] = elementsAt(root, `(.|channel)/atom:link[${hasRelation('next', 'prev-archive')}][@href]`);
  const next = link && resolve(textAt(link, '@href') ?? '', baseOf(link, url));
  return { isEntry: false, entries, next };
}

function labelsOf(entry: XmlElement): Omit<FeedEntry, 'contentType' | 'body'> {
  const id = textAt(entry, 'atom:id', 'guid', '@rdf:about');
  return {
    id,
    // Not the link, which many items can share.
    identity: id ?? hash('sha256', written(entry).replaceAll(/>\s+</g, '><')),
    updated: textAt(entry, 'atom:updated'),
    category: textAt(entry, 'atom:category/@term', 'category', 'dc:subject'),
  };
}

function withInherited(
  entry: XmlElement,
  text: string,
  bequests: { inEntry: string; xml: string }[],
): string {
  const lacking = bequests.filter(
    ({ inEntry, xml }) => xml !== '' && elementsAt(entry, inEntry).length === 0,
  );
  if (lacking.length === 0) return text;
  return text.replace(/<\/[^<]+$/, (endTag) => lacking.map(({ xml }) => xml).join('') + endTag);
}

/** By date if all have one. Otherwise, and among equals, a feed lists the newest first unless its dates say not. */
function oldestFirst(entries: XmlElement[]): XmlElement[] {
  const dated = entries.map((entry) => {
    const date = textAt(entry, 'atom:updated', 'atom:published', 'pubDate', 'dc:date');
    return { entry, time: Date.parse(date ?? '') };
  });
  const times = dated.map(({ time }) => time).filter(Number.isFinite);
  const isAscending = (times[0] ?? 0) < (times.at(-1) ?? 0);
  if (!isAscending) dated.reverse();
  if (times.length === dated.length) dated.sort((a, b) => a.time - b.time);
  return dated.map(({ entry }) => entry);
}
