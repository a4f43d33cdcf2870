/** The keys under which xml2js keeps an element's attributes and its text. */
export const attributesKey = '$';
export const textKey = '_';

const nameStart = String.raw`A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\u02FF\u0370-\u037D\u037F-\u1FFF\u200C-\u200D\u2070-\u218F\u2C00-\u2FEF\u3001-\uD7FF\uF900-\uFDCF\uFDF0-\uFFFD`;
const localName = new RegExp(String.raw`^[${nameStart}][\u0300-\u036F${nameStart}\d.\xB7\u203F\u2040-]*$`);

export function isXmlName(name: string, { hasPrefix = true } = {}): boolean {
  const parts = name.split(':');
  return parts.length <= (hasPrefix ? 2 : 1) && parts.every((part) => localName.test(part));
}

/** Something that a conversion would lose or change, and the steps that lead to it. */
export class Inconvertible extends Error {
  constructor(
    readonly path: (string | number)[],
    message: string,
  ) {
    super(message);
  }
}
