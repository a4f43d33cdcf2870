import { Document, Scalar, visit } from 'yaml';
import { printable, withEscapes } from '../terminal/printable.js';

/** YAML that reads back as the same value, also in a parser of YAML 1.1, and that is safe to print. */
export function toYaml(value: object): string {
  const document = new Document(value, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Scalar(_key, scalar) {
      const text = typeof scalar.value === 'string' ? scalar.value : '';
      if (printable(text) !== text || text === '<<') scalar.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return withEscapes(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}
