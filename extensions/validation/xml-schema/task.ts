import type { XmlDocument } from 'libxml2-wasm';
import { xopNamespace } from '../../soap/names.js';
import { parseXml } from '../../xml/parse.js';
import { bounded, type Check } from '../findings.js';
import { type LinkedXmlSchema, XmlSchema } from './schema.js';

export default function prepare(_setup: undefined, compiled: Buffer): Check {
  const schema = new XmlSchema(JSON.parse(compiled.toString()) as LinkedXmlSchema);
  return ({ body, contentType }) => {
    const document = parseXml(body, contentType);
    if ('errors' in document) return bounded(document.errors);
    try {
      if (body.includes(xopNamespace)) removeIncludes(document);
      return bounded(schema.check(document));
    } finally {
      document.dispose();
    }
  };
}

/** Under MTOM, an element's binary content is an attachment. The schema sees that element empty, as base64 may be. */
function removeIncludes(document: XmlDocument): void {
  const bare = '//*[count(*) = 1]/xop:Include[not(node()) and count(@*) = 1 and @href]';
  for (const include of document.find(bare, { xop: xopNamespace })) include.remove();
}
