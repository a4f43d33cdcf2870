import { isUtf8 } from 'node:buffer';
import { MIMEType } from 'node:util';
import type { FieldError } from '../sdk/protocol/errors.js';

/** Why a body was not read or not accepted. `field` is a line, a path or both. */
export interface Faults {
  errors: FieldError[];
}

/** By their first two bytes: a byte order mark, or the `<` of XML in UTF-16. */
const signatures = new Map([
  ['efbb', 'utf-8'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
  ['3c00', 'utf-16le'],
  ['003c', 'utf-16be'],
]);

/**
 * A body as UTF-8 without a byte order mark. As in RFC 7303, the mark outranks the content type's charset, and that
 * outranks what the document has `declared`. The mere start of a body may end within a character.
 */
export function toUtf8(
  body: Buffer,
  contentType: string,
  declared = 'utf-8',
  isStart = false,
): Buffer | Faults {
  const signed = signatures.get(body.toString('hex', 0, 2));
  const encoding = signed ?? charsetOf(contentType) ?? declared;
  if (!signed && encoding === 'utf-8' && isUtf8(body)) return body;
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    // Unless it streams, Node 20 takes windows-1252 for ISO 8859-1 and loses the euro sign.
    return Buffer.from(decoder.decode(body, { stream: true }) + (isStart ? '' : decoder.decode()));
  } catch (error) {
    const message =
      error instanceof RangeError
        ? `The encoding ${encoding} is not supported`
        : `The bytes are not valid ${encoding}; name their encoding as the content type's charset`;
    return { errors: [{ message }] };
  }
}

function charsetOf(contentType: string): string | undefined {
  if (!contentType.includes(';')) return undefined;
  // Only the parameters matter, so a sender's odd media type does no harm.
  const { params } = new MIMEType(`text/plain${contentType.slice(contentType.indexOf(';'))}`);
  return params.get('charset')?.toLowerCase();
}

export function lineAt(text: string, position: number): string {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < position; at = text.indexOf('\n', at + 1)) line += 1;
  return `line ${line}`;
}
