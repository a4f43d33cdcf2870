import type { ErrorDetail, XmlDocument, XmlElement } from 'libxml2-wasm';
import type { FieldError } from '../../../sdk/protocol/errors.js';

export function explain(document: XmlDocument, { line, xpath, message }: ErrorDetail): FieldError {
  const element = elementAt(document, xpath);
  return {
    field: element ? `line ${line}, ${pathOf(element)}` : `line ${line}`,
    message: withoutNamespaces(message.trim()),
  };
}

/** The paths in libxml2's errors have the document's own prefixes, which may be declared anywhere in it. */
export function elementAt(document: XmlDocument, xpath: string | undefined): XmlElement | null {
  const [steps] = /^(\/[^/@(]+(?=\/|$))+/.exec(xpath ?? '') ?? [];
  const byName = steps?.replaceAll(/\/([^/[*]+)/g, "/*[name()='$1']");
  return byName ? (document.get(byName) as XmlElement | null) : null;
}

/** libxml2's own path has only stars for a default namespace. */
function pathOf(element: XmlElement | null): string {
  if (!element) return '';
  const name = element.eval('name()') as string;
  const position = element.eval(`1 + count(preceding-sibling::*[name()='${name}'])`) as number;
  return `${pathOf(element.parent)}/${name}${position > 1 ? `[${position}]` : ''}`;
}

/** They make up most of a message, and stay only where the namespace may be the fault. */
function withoutNamespaces(message: string): string {
  const plain = message.replaceAll(/(?<=[' ])\{[a-z]+:[^}\s]*\}(?=[\p{L}_])/giu, '');
  const name = /^Element '([^']*)'/.exec(plain)?.[1] ?? '';
  const expected = /Expected is[^(]*\((.*)\)/.exec(plain)?.[1]?.split(/[, ]+/) ?? [];
  return plain.includes('No matching global') || expected.includes(name) ? message : plain;
}
