import { limits } from '../../sdk/protocol/limits.js';
import type { Faults } from '../encoding.js';
import type { Document } from '../stylesheets/jobs.js';
import { jsonToXml } from './json-to-xml.js';
import type { Rule } from './settings.js';
import { xmlToJson } from './xml-to-json.js';

export default function prepare(rule: Rule): (document: Document) => Promise<Document | Faults> {
  const convert = rule.convert === 'xml-to-json' ? xmlToJson : jsonToXml;
  return async (document) => {
    const result = await convert(document, rule);
    if ('errors' in result || result.body.length <= limits.bodyBytes) return result;
    return { errors: [{ message: `The result would be larger than ${limits.bodyBytes} bytes` }] };
  };
}
