import type { XmlNode } from 'libxml2-wasm';
import type { FieldError } from '../../../sdk/protocol/errors.js';
import type { Document } from '../../stylesheets/jobs.js';
import { parseXml } from '../../xml/parse.js';

const prefixes = { svrl: 'http://purl.oclc.org/dsdl/svrl' };

/** Schematron leaves it to each set of rules how to mark severity, and by which attribute. */
const harmless = /^(warn|warning|info|information|informational|hint)$/i;

/** The errors in an SVRL report. Throws if it is none, since silence would pass every message. */
export function readReport({ body, contentType }: Document): FieldError[] {
  const report = parseXml(body, contentType);
  const notSvrl = 'The stylesheet did not write an SVRL report, so it is not compiled Schematron';
  if ('errors' in report) throw new Error(notSvrl);
  try {
    if (!report.get('/svrl:schematron-output', prefixes)) throw new Error(notSvrl);
    return report
      .find('//svrl:failed-assert | //svrl:successful-report', prefixes)
      .filter(
        (finding) => !['@severity', '@flag', '@role'].some((mark) => harmless.test(textOf(finding, mark))),
      )
      .map(describe);
  } finally {
    report.dispose();
  }
}

function describe(finding: XmlNode): FieldError {
  const id = textOf(finding, '@id');
  const text = textOf(finding, 'svrl:text') || `Breaks the rule ${textOf(finding, '@test')}`;
  return {
    field: withoutNamespaces(textOf(finding, '@location')),
    message: text.includes(id) ? text : `[${id}] ${text}`,
  };
}

/** Compilers spell out each step's namespace, in one of three ways, which buries the path. */
function withoutNamespaces(location: string): string {
  return location
    .replaceAll(/Q\{[^}]*\}/g, '')
    .replaceAll(/\*:([^[/]+)\[namespace-uri\(\) ?= ?'[^']*'\]/g, '$1')
    .replaceAll(/\*\[local-name\(\) ?= ?'([^']*)' and namespace-uri\(\) ?= ?'[^']*'\]/g, '$1');
}

function textOf(node: XmlNode, xpath: string): string {
  return node.eval(`normalize-space(${xpath})`, prefixes) as string;
}
