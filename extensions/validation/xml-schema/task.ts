import { parseXml } from '../../xml/parse.js';
import { bounded, type Check } from '../findings.js';
import { type LinkedXmlSchema, XmlSchema } from './schema.js';

export default function prepare(_setup: undefined, compiled: Buffer): Check {
  const schema = new XmlSchema(JSON.parse(compiled.toString()) as LinkedXmlSchema);
  return ({ body, contentType }) => {
    const document = parseXml(body, contentType);
    if ('errors' in document) return bounded(document.errors);
    try {
      return bounded(schema.check(document));
    } finally {
      document.dispose();
    }
  };
}
