import { Builder } from 'xml2js';
import { lineAt, toUtf8, type Faults } from '../encoding.js';
import { parseJson } from '../json/parse.js';
import type { Document } from '../stylesheets/jobs.js';
import { parseXml } from '../xml/parse.js';
import { attributesKey, Inconvertible, isXmlName, textKey } from './json-form.js';
import type { Rule } from './settings.js';

type Path = Inconvertible['path'];

const builder = new Builder({ renderOpts: { pretty: false }, xmldec: { version: '1.0', encoding: 'UTF-8' } });
const nil = {
  [attributesKey]: { 'xmlns:xsi': 'http://www.w3.org/2001/XMLSchema-instance', 'xsi:nil': 'true' },
};
const notXmlCharacter = /[^\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;
/** In valid JSON: a string, with the colon if it is a key; a number; or a brace. */
const token = /(".*?(?<!\\)(?:\\\\)*")(\s*:)?|-?\d[\d.eE+-]*|[{}]/gs;

export function jsonToXml({ body, contentType }: Document, { root }: Rule): Document | Faults {
  const parsed = parseJson(body, contentType);
  if ('errors' in parsed) return parsed;
  const text = (toUtf8(body, contentType) as Buffer).toString();
  const repeated = findRepeatedKey(text);
  if (repeated) return repeated;
  try {
    const value = parseKeepingDigits(text);
    const xml = builder.buildObject(
      root === undefined ? documentOf(value) : { [root]: elementOf(value, []) },
    );
    return checked({ body: Buffer.from(xml), contentType: 'application/xml' });
  } catch (error) {
    if (!(error instanceof Inconvertible)) throw error;
    return { errors: [{ field: `/${error.path.join('/')}`, message: error.message }] };
  }
}

/** Numbers become strings as they were written: a double would round 9007199254740993, and make 1.1 of 1.10. */
function parseKeepingDigits(text: string): unknown {
  return JSON.parse(text.replace(token, (whole) => (/^[-\d]/.test(whole) ? `"${whole}"` : whole)));
}

/** `JSON.parse` keeps the last of them without a word. */
function findRepeatedKey(text: string): Faults | undefined {
  const objects: Set<unknown>[] = [];
  for (const { 0: whole, 1: key = '', 2: colon, index } of text.matchAll(token)) {
    if (whole === '{') objects.push(new Set());
    if (whole === '}') objects.pop();
    if (!colon) continue;
    const name: unknown = JSON.parse(key);
    if (objects.at(-1)?.has(name)) {
      return {
        errors: [{ field: lineAt(text, index), message: `The key ${key} occurs twice in one object` }],
      };
    }
    objects.at(-1)?.add(name);
  }
  return undefined;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function documentOf(value: unknown): object {
  const [first, ...others] = isObject(value) ? Object.entries(value) : [];
  if (!first || others.length > 0 || Array.isArray(first[1])) {
    throw new Inconvertible(
      [],
      'XML has one root element, so this must be an object with one key and no array',
    );
  }
  const [name, content] = first;
  return { [checkedName(name, [name])]: elementOf(content, [name]) };
}

function elementOf(value: unknown, path: Path): unknown {
  if (value === null) return nil;
  if (Array.isArray(value))
    throw new Inconvertible(path, 'The items of this array have no name for their elements');
  if (!isObject(value)) return textOf(value, path);
  const members = Object.entries(value).map(([key, member]) => [key, memberOf(key, member, [...path, key])]);
  return Object.fromEntries(members);
}

function memberOf(key: string, value: unknown, path: Path): unknown {
  if (key === textKey) return textOf(value, path);
  if (key === attributesKey) return attributesOf(value, path);
  checkedName(key, path);
  if (!Array.isArray(value)) return elementOf(value, path);
  return value.map((item, place) => elementOf(item, [...path, place]));
}

function attributesOf(value: unknown, path: Path): Record<string, string> {
  if (!isObject(value)) throw new Inconvertible(path, 'Attributes must be given as an object');
  if (Object.hasOwn(value, '__proto__'))
    throw new Inconvertible(path, 'An attribute named __proto__ would be lost');
  return Object.fromEntries(
    Object.entries(value).map(([name, text]) => [
      checkedName(name, [...path, name]),
      textOf(text, [...path, name]),
    ]),
  );
}

function checkedName(name: string, path: Path): string {
  if (!isXmlName(name))
    throw new Inconvertible(path, `${JSON.stringify(name)} is not a name that XML allows`);
  return name;
}

function textOf(value: unknown, path: Path): string {
  if (typeof value === 'boolean') return String(value);
  if (typeof value !== 'string')
    throw new Inconvertible(path, 'Text must be a string, a number or a boolean');
  const forbidden = notXmlCharacter.exec(value)?.[0];
  if (forbidden) throw new Inconvertible(path, `XML cannot carry the character ${JSON.stringify(forbidden)}`);
  return value;
}

/** What is left to go wrong is namespaces, such as a prefix that is not declared. */
function checked(result: Document): Document | Faults {
  const document = parseXml(result.body, result.contentType);
  if ('errors' in document) return { errors: document.errors.map(({ message }) => ({ message })) };
  document.dispose();
  return result;
}
