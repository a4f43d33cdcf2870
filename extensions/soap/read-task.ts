import { isUtf8 } from 'node:buffer';
import { unescape } from 'node:querystring';
import { checkAttachmentCount } from '../../sdk/protocol/header.js';
import { invalid, type Problem, QuaysideError } from '../../sdk/protocol/errors.js';
import { toUtf8 } from '../encoding.js';
import { declaredEncoding } from '../xml/rules.js';
import { contentOf } from './content.js';
import { bodyOf, type Envelope, type EnvelopeHead, headerTooLarge, headOf } from './envelope.js';
import { fitsXml, xml } from './markup.js';
import { isSoap, ownNamespace, xopNamespace } from './names.js';
import { outlineLength, readOutline, type XmlElement } from './outline.js';

export interface Source {
  bytes: Buffer;
  contentType: string;
  /** It is a message's body, which may be anything. */
  isMessage?: true;
}

export interface Reading extends Omit<Envelope, keyof EnvelopeHead> {
  /** Set if the source is a whole envelope. */
  head?: EnvelopeHead;
}

/** Each name costs as much as it is deep, and anyone can have a Header read. */
const headerDepth = 32;

export default () =>
  (source: Source): Reading | { problem: Problem } => {
    try {
      return source.isMessage ? readMessage(source) : readXml(source);
    } catch (error) {
      if (error instanceof QuaysideError) return { problem: error.toProblem() };
      throw error;
    }
  };

/** Reads no further than the start of the Body, so `start` need only be the first bytes of an envelope. */
export function readHead(start: Buffer, contentType: string): EnvelopeHead {
  const isCut = start.length >= outlineLength;
  const source = decode(start.subarray(0, outlineLength), contentType, isCut);
  const isLast = (child: XmlElement): boolean => !isSoap(child, 'Header');
  const root = readOutline(source, {
    depth: headerDepth,
    isLast,
    whenUnfinished: isCut ? headerTooLarge : undefined,
  });
  return headOf(source, root);
}

function decode(bytes: Buffer, contentType: string, isStart = false): string {
  // In UTF-8, the last character of a start may have been cut through.
  const whole = isStart
    ? bytes.subarray(
        0,
        bytes.findLastIndex((byte) => byte >> 6 !== 0b10),
      )
    : bytes;
  const decoded = toUtf8(bytes, contentType, declaredEncoding(whole), isStart);
  if ('errors' in decoded) throw invalid('body', `cannot be read: ${decoded.errors[0]?.message ?? ''}`);
  return decoded.toString();
}

function readXml({ bytes, contentType, isMessage }: Source): Reading {
  const source = decode(bytes, contentType);
  const includes = new Set<string>();
  const root = readOutline(source, {
    onTag({ uri, local, attributes }) {
      if (local !== 'Include' || uri !== xopNamespace) return;
      includes.add(contentIdIn(attributes.href?.value));
      // One of them may be the body.
      checkAttachmentCount(includes.size - 1);
    },
  });
  const found = { includes: [...includes] };
  if (isSoap(root, 'Envelope'))
    return { ...found, head: headOf(source, root), ...bodyOf(source, root, !isMessage) };
  if (isSoap(root, 'Body')) return { ...found, body: contentOf(source, [root]) };
  return { ...found, body: { xml: source.slice(...root.outer), namespaces: {}, element: root } };
}

/** What the href of an xop:Include names. */
export function contentIdIn(href = ''): string {
  return unescape(href.trim().replace(/^cid:/i, ''));
}

/** The SDK labels any string as plain text, so that counts as XML if it is. */
function readMessage(source: Source): Reading {
  const { bytes, contentType } = source;
  if (bytes.length === 0) return { includes: [], body: { xml: '', namespaces: {} } };
  try {
    if (/^([^;]*[/+]xml|text\/plain)\s*(;|$)/i.test(contentType)) return readXml(source);
  } catch (error) {
    if (!(error instanceof QuaysideError)) throw error;
  }
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  const [name, value] =
    text !== undefined && fitsXml(text) ? ['Text', text] : ['Bytes', bytes.toString('base64')];
  const literal = xml`<${name} xmlns="${ownNamespace}" contentType="${contentType}">${value}</${name}>`;
  return { includes: [], body: { xml: literal.xml, namespaces: {} } };
}
