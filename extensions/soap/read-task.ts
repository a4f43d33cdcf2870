import { isUtf8 } from 'node:buffer';
import { invalid, type Problem, QuaysideError } from '../../sdk/protocol/errors.js';
import { toUtf8 } from '../encoding.js';
import { declaredEncoding } from '../xml/rules.js';
import { type Content, contentOf } from './content.js';
import { type EnvelopeHead, envelopeOf } from './envelope.js';
import { fitsXml, xml } from './markup.js';
import { isSoap, ownNamespace } from './names.js';
import { readOutline } from './outline.js';

export interface Source {
  bytes: Buffer;
  contentType: string;
  /** It is a message's body, which may be anything. */
  isMessage?: true;
}

export interface Reading {
  /** Set if the source is a whole envelope. */
  head?: EnvelopeHead;
  body: Content;
}

export default () =>
  (source: Source): Reading | { problem: Problem } => {
    try {
      return source.isMessage ? readMessage(source) : readXml(source);
    } catch (error) {
      if (error instanceof QuaysideError) return { problem: error.toProblem() };
      throw error;
    }
  };

function readXml({ bytes, contentType }: Source): Reading {
  const decoded = toUtf8(bytes, contentType, declaredEncoding(bytes));
  if ('errors' in decoded) throw invalid('body', `cannot be read: ${decoded.errors[0]?.message ?? ''}`);
  const source = decoded.toString();
  const root = readOutline(source);
  if (isSoap(root, 'Body')) return { body: contentOf(source, [root]) };
  if (!isSoap(root, 'Envelope'))
    return { body: { xml: source.slice(...root.outer), namespaces: {}, element: root } };
  const { body, ...head } = envelopeOf(source, root);
  return { head, body };
}

/** The SDK labels any string as plain text, so that counts as XML if it is. */
function readMessage(source: Source): Reading {
  const { bytes, contentType } = source;
  if (bytes.length === 0) return { body: { xml: '', namespaces: {} } };
  try {
    if (/^([^;]*[/+]xml|text\/plain)\s*(;|$)/i.test(contentType)) return readXml(source);
  } catch (error) {
    if (!(error instanceof QuaysideError)) throw error;
  }
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  const [name, value] =
    text !== undefined && fitsXml(text) ? ['Text', text] : ['Bytes', bytes.toString('base64')];
  const literal = xml`<${name} xmlns="${ownNamespace}" contentType="${contentType}">${value}</${name}>`;
  return { body: { xml: literal.xml, namespaces: {} } };
}
