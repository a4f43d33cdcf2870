import { messageOf } from '../../sdk/protocol/errors.js';
import type { Faults } from '../encoding.js';
import { parseXml } from '../xml/parse.js';
import { unpack } from './compiled.js';
import type { Document, StylesheetOptions } from './jobs.js';
import { asUnicode, Output } from './output.js';
import { OwnFiles, uriOf, withoutFolder } from './own-files.js';
import { loadSaxon, type SaxonError, type XdmValue } from './saxon.js';

/** `errors` mean that the document is at fault. If the stylesheet is, this throws. */
export type Runner = (document: Document) => Document | Faults;

/** The files of the stylesheet that is running. One saxon-js serves all, since it is large and slow to warm up. */
let current = new OwnFiles(new Map());
const saxon = loadSaxon({ readFileSync: (location: string | URL) => current.readFileSync(location) });

/** Only for a task whose job `isConfined`. `compiled` is what `compileStylesheet` found. */
export function prepareStylesheet(compiled: Buffer, { parameters = {} }: StylesheetOptions = {}): Runner {
  const { sef, files } = unpack(compiled);
  const ownFiles = new OwnFiles(files);
  const output = new Output(sef);
  const documentPool: Record<string, XdmValue> = {};

  return ({ body, contentType }) => {
    const sourceText = readSource(body, contentType);
    if (typeof sourceText !== 'string') return sourceText;
    current = ownFiles;
    keepParsed(ownFiles, documentPool);
    let lastMessage: string | undefined;
    try {
      const { principalResult } = saxon.transform({
        stylesheetInternal: sef,
        stylesheetParams: parameters,
        sourceText,
        documentPool,
        destination: 'serialized',
        outputProperties: asUnicode,
        deliverMessage: (message) => (lastMessage = message.textContent),
        deliverResultDocument: () => ({ destination: 'serialized', save: refuseResultDocument }),
      });
      return output.documentOf(principalResult ?? '');
    } catch (error) {
      if (lastMessage === undefined || !messageOf(error).startsWith('Terminated with')) throw failure(error);
      return { errors: [{ message: lastMessage.trim() || 'The stylesheet refused the document' }] };
    }
  };
}

/** The parser of saxon-js is lenient and takes only text, so it gets what libxml2 has read. */
function readSource(body: Buffer, contentType: string): string | Faults {
  const document = parseXml(body, contentType);
  if ('errors' in document) return document;
  try {
    return document.toString({ format: false, noDeclaration: true });
  } finally {
    document.dispose();
  }
}

/** Otherwise a code list would be parsed anew for every message. */
function keepParsed(files: OwnFiles, pool: Record<string, XdmValue>): void {
  for (const name of files.used) {
    const uri = uriOf(name);
    const parsed =
      pool[uri] ?? saxon.XPath.evaluate('$uri[doc-available(.)] ! doc(.)', null, { params: { uri } });
    if (parsed) pool[uri] = parsed;
  }
  files.used.clear();
}

function refuseResultDocument(): never {
  throw new Error('xsl:result-document is not supported, since one message has one body');
}

/** saxon-js gives an earlier line for an instruction that shares its template's line. */
function failure(cause: unknown): Error {
  const { code, xsltModule, xsltLineNr } = cause as SaxonError;
  const place = xsltModule && xsltLineNr ? ` in ${xsltModule} near line ${xsltLineNr}` : '';
  const name = typeof code === 'string' ? ` (${code.replace(/^Q\{.*\}/, '')})` : '';
  return new Error(withoutFolder(`The stylesheet failed${place}: ${messageOf(cause)}${name}`), { cause });
}
