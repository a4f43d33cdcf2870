import { SaxesParser, type SaxesTagNS } from 'saxes';
import { invalid, messageOf, QuaysideError } from '../../sdk/protocol/errors.js';
import { KiB } from '../../sdk/protocol/limits.js';
import { maxDepth, noDoctype, tooDeep } from '../xml/rules.js';
import type { Namespaces } from './markup.js';
import { isNamed, type QName } from './names.js';

/** Past this many characters, elements are checked but not kept, except that a kept one has its first child. */
export const outlineLength = 64 * KiB;
const maxAttributes = 1000;
const sliceLength = 256 * KiB;

export interface XmlElement extends QName {
  prefix: string;
  /** By name, or by `{namespace}name`. */
  attributes: Record<string, string>;
  /** Those that this element declares. */
  namespaces: Namespaces;
  /** Its own, without its children's. */
  text: string;
  children: XmlElement[];
  /** Counts also those that were not kept. */
  childCount: number;
  /** Where it lies in the source, with its tags and without. */
  outer: [start: number, end: number];
  inner: [start: number, end: number];
}

export function childOf(
  parent: XmlElement | undefined,
  namespace: string,
  name: string,
): XmlElement | undefined {
  return parent?.children.find((child) => isNamed(child, namespace, name));
}

/** Without the white space around it. */
export function textOf(parent: XmlElement | undefined, namespace: string, name: string): string | undefined {
  return childOf(parent, namespace, name)?.text.trim();
}

export interface Watch {
  /** A lower limit than the usual one. */
  depth?: number;
  /** Hears of every start tag, also of those that are not kept. */
  onTag?: (tag: SaxesTagNS) => void;
  /** Ends the reading at the start tag of this child of the root. */
  isLast?: (child: XmlElement) => boolean;
  /** The error for a source that is only the start of a document, and has ended before that child. */
  whenUnfinished?: () => Error;
}

class Enough extends Error {}

/**
 * Checks that a document is well formed, and returns its root. No tree of the whole is built, so memory does not grow
 * with the number of elements.
 */
export function readOutline(
  source: string,
  { depth = maxDepth, onTag, isLast, whenUnfinished }: Watch = {},
): XmlElement {
  const parser = new SaxesParser({ xmlns: true, defaultXMLVersion: '1.0', forceXMLVersion: true });
  const open: (XmlElement | undefined)[] = [];
  let root: XmlElement | undefined;
  let attributeCount = 0;
  const refuse = (message: string): never => {
    throw invalid(`line ${parser.line}`, `of the XML: ${message}`);
  };
  const addText = (text: string): void => {
    const element = open.at(-1);
    if (element) element.text += text;
  };

  parser.on('doctype', () => refuse(noDoctype));
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('attribute', () => {
    if (++attributeCount > maxAttributes) refuse(`An element has more than ${maxAttributes} attributes`);
  });
  parser.on('opentag', (tag) => {
    if (open.length === depth) refuse(tooDeep(depth));
    attributeCount = 0;
    onTag?.(tag);
    const parent = open.at(-1);
    const isKept = !root || (parent && (parser.position <= outlineLength || parent.childCount === 0));
    const element = isKept ? elementOf(tag, source, parser.position) : undefined;
    root ??= element;
    if (parent) parent.childCount += 1;
    if (element) parent?.children.push(element);
    if (element && open.length === 1 && isLast?.(element)) throw new Enough();
    open.push(element);
  });
  parser.on('closetag', (tag) => {
    const element = open.pop();
    if (!element || tag.isSelfClosing) return;
    element.outer[1] = parser.position;
    element.inner[1] = source.lastIndexOf('<', parser.position - 1);
  });

  try {
    feed(parser, source);
    if (whenUnfinished) throw whenUnfinished();
    parser.close();
  } catch (error) {
    if (error instanceof QuaysideError) throw error;
    // The parser begins with line and column, and may quote a name of any length.
    const cause = messageOf(error).replace(/^[\d:]+ /, '');
    if (!(error instanceof Enough)) refuse(`Not well-formed: ${cause.slice(0, 200)}`);
  }
  return root ?? refuse('There is no element');
}

/**
 * The parser may add to its text one character at a time, as for line ends or a comment of dashes, and V8 keeps each
 * addition as a node of 32 bytes until the string is read. So it is read after each slice.
 */
function feed(parser: SaxesParser<{ xmlns: true }>, source: string): void {
  for (let start = 0; start < source.length; start += sliceLength) {
    parser.write(source.slice(start, start + sliceLength));
    (parser as unknown as { text: string }).text.search(/^/);
  }
}

function elementOf(tag: SaxesTagNS, source: string, position: number): XmlElement {
  const attributes = Object.values(tag.attributes).map(
    ({ uri, local, value }) => [uri ? `{${uri}}${local}` : local, value] as const,
  );
  return {
    namespace: tag.uri,
    name: tag.local,
    prefix: tag.prefix,
    attributes: Object.fromEntries(attributes),
    namespaces: { ...tag.ns },
    text: '',
    children: [],
    childCount: 0,
    outer: [source.lastIndexOf('<', position - 1), position],
    inner: [position, position],
  };
}
