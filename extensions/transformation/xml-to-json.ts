import type { XmlDocument } from 'libxml2-wasm';
import { parseStringPromise, type ParserOptions } from 'xml2js';
import { messageOf } from '../../sdk/protocol/errors.js';
import type { Faults } from '../encoding.js';
import type { Document } from '../stylesheets/jobs.js';
import { parseXml } from '../xml/parse.js';
import { attributesKey, Inconvertible, textKey } from './json-form.js';
import type { Rule } from './settings.js';

/** An element, whose name begins with `<`, or a run of text. */
interface Node {
  '#name': string;
  $?: Record<string, string>;
  $$?: Node[];
  _?: string;
}

/** In its usual form xml2js has already lost the order, and trips over elements named like `constructor`. */
const inOrder: ParserOptions = {
  explicitRoot: false,
  explicitChildren: true,
  explicitCharkey: true,
  preserveChildrenOrder: true,
  charsAsChildren: true,
  includeWhiteChars: true,
  tagNameProcessors: [(name) => `<${name}`],
};

export async function xmlToJson(
  { body, contentType }: Document,
  { arrays }: Rule,
): Promise<Document | Faults> {
  const document = parseXml(body, contentType);
  if ('errors' in document) return document;
  try {
    const root = await read(document);
    const json = JSON.stringify({ [nameOf(root)]: valueOf(root, [0], arrays !== 'repeated') });
    return { body: Buffer.from(json), contentType: 'application/json' };
  } catch (error) {
    if (!(error instanceof Inconvertible)) throw error;
    const element = document.get(error.path.map((place) => `/*[${Number(place) + 1}]`).join(''));
    return { errors: [{ field: `line ${element?.line ?? 1}`, message: error.message }] };
  } finally {
    document.dispose();
  }
}

async function read(document: XmlDocument): Promise<Node> {
  const text = document.root.toString({ format: false });
  if (text.includes('__proto__') && document.get('//@__proto__')) {
    throw new Inconvertible([0], 'An attribute named __proto__ would be lost');
  }
  try {
    return (await parseStringPromise(text, inOrder)) as Node;
  } catch (error) {
    throw new Inconvertible([0], `A name is not supported: ${messageOf(error).replace(/\n.*/s, '')}`);
  }
}

function isElement(node: Node): boolean {
  return node['#name'].startsWith('<');
}

function nameOf(element: Node): string {
  return element['#name'].slice(1);
}

function valueOf(element: Node, path: number[], isAlwaysArray: boolean): unknown {
  const { $: attributes, $$: content = [] } = element;
  const children = content.filter(isElement);
  const text = content.map((node) => (isElement(node) ? '' : node._)).join('');
  if (children.length === 0) {
    return attributes ? { [attributesKey]: attributes, [textKey]: text || undefined } : text;
  }
  if (/[^ \t\r\n]/.test(text)) {
    throw new Inconvertible(
      path,
      `<${nameOf(element)}> mixes text with elements, whose order JSON would lose`,
    );
  }
  const groups = [...groupByName(children, path, isAlwaysArray)].map(
    ([name, values]) => [name, isAlwaysArray || values.length > 1 ? values : values[0]] as const,
  );
  return { [attributesKey]: attributes, ...Object.fromEntries(groups) };
}

function groupByName(children: Node[], path: number[], isAlwaysArray: boolean): Map<string, unknown[]> {
  const groups = new Map<string, unknown[]>();
  let previous = '';
  for (const [place, child] of children.entries()) {
    const name = nameOf(child);
    const at = [...path, place];
    if (name === textKey) throw new Inconvertible(at, `An element named ${textKey} would be taken for text`);
    if (name !== previous && groups.has(name)) {
      throw new Inconvertible(at, `<${name}> comes again after <${previous}>, an order that JSON would lose`);
    }
    if (name !== previous) groups.set(name, []);
    groups.get(name)?.push(valueOf(child, at, isAlwaysArray));
    previous = name;
  }
  return groups;
}
