import { ParseOption, XmlDocument, XmlParseError } from 'libxml2-wasm';
import { prologLength } from '../../sdk/protocol/soap.js';
import { type Faults, lineAt, toUtf8 } from '../encoding.js';
import { declaredEncoding, noDoctype, tooDeep } from './rules.js';

const safeOptions: ParseOption = ParseOption.XML_PARSE_NO_XXE | ParseOption.XML_PARSE_BIG_LINES;

/**
 * Reads a message's body. The caller may remove elements but change nothing else, and disposes of it; `'errors' in result` tells the two apart.
 * This loads WebAssembly and blocks, so it belongs in a task.
 */
export function parseXml(body: Buffer, contentType: string): XmlDocument | Faults {
  const source = toUtf8(body, contentType, declaredEncoding(body));
  if ('errors' in source) return source;
  const field = findDoctype(source);
  if (field) return { errors: [{ field, message: noDoctype }] };
  return read(source, safeOptions | ParseOption.XML_PARSE_COMPACT);
}

/** Reads a schema's or a stylesheet's file, which may have a DOCTYPE. Its own entities are expanded; nothing is fetched. */
export function parseXmlFile(file: Buffer): XmlDocument | Faults {
  const source = toUtf8(file, '', declaredEncoding(file));
  return 'errors' in source ? source : read(source, safeOptions | ParseOption.XML_PARSE_NOENT);
}

function read(source: Buffer, option: ParseOption): XmlDocument | Faults {
  try {
    return XmlDocument.fromBuffer(source, { encoding: 'utf-8', option });
  } catch (error) {
    if (!(error instanceof XmlParseError)) throw error;
    // Whatever follows the first error is its echo.
    const first = error.details.find(({ level }) => level > 1);
    if (!first) throw error;
    const message = first.message.startsWith('Excessive depth')
      ? tooDeep()
      : `Not well-formed XML: ${first.message.trim()}`;
    return { errors: [{ field: `line ${first.line}`, message }] };
  }
}

/** Looks before the parser does, so that no entity is ever declared. */
function findDoctype(source: Buffer): string | undefined {
  // Without its bracket, since the search stops at each occurrence of the first character.
  if (!source.includes('!DOCTYPE')) return undefined;
  const text = source.toString();
  const position = prologLength(text);
  return text.startsWith('<!DOCTYPE', position) ? lineAt(text, position) : undefined;
}
