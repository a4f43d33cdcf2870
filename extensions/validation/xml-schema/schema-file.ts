import type { XmlDocument, XmlElement } from 'libxml2-wasm';
import { parseXmlFile } from '../../xml/parse.js';
import { type BundleError, faultIn } from '../bundle.js';
import { elementAt } from './explain.js';

export const schemaNamespace = 'http://www.w3.org/2001/XMLSchema';

const prefixes = { xs: schemaNamespace, vc: 'http://www.w3.org/2007/XMLSchema-versioning' };
const onlyInVersion11 = [
  'assert',
  'assertion',
  'alternative',
  'override',
  'openContent',
  'defaultOpenContent',
];

/** One file of an XML Schema, without what has no bearing on a verdict. */
export class SchemaFile {
  /** Empty if it has none. */
  readonly namespace: string;

  private constructor(
    readonly path: string,
    private readonly document: XmlDocument,
  ) {
    this.namespace = attribute(document.root, 'targetNamespace');
    for (const unused of this.find('//xs:annotation | /*//*[@vc:minVersion > 1.0]').reverse())
      unused.remove();
  }

  static read(path: string, content: Buffer): SchemaFile | BundleError {
    const document = parseXmlFile(content);
    if ('errors' in document) return faultIn(path, ...document.errors);
    if (document.get('/xs:schema', prefixes)) return new SchemaFile(path, document);
    document.dispose();
    return faultIn(path, { message: 'It is not an XML Schema' });
  }

  get imports(): XmlElement[] {
    return this.find('/*/xs:import');
  }

  get includes(): XmlElement[] {
    return this.find('/*/xs:include | /*/xs:redefine');
  }

  /** Such as `element Invoice`. */
  get definitions(): string[] {
    const named = this.find('/*/*[@name] | /*/xs:redefine/*[@name]');
    return named.map((element) => `${element.name} ${attribute(element, 'name')}`);
  }

  requireVersion10(): void {
    const [newer] = this.find(onlyInVersion11.map((name) => `//xs:${name}`).join(' | '));
    if (newer) throw this.faultAt(newer, `<${newer.name}> belongs to XML Schema 1.1; only 1.0 is supported`);
  }

  faultAt(element: XmlElement, message: string): BundleError {
    return faultIn(this.path, { field: `line ${element.line}`, message });
  }

  /** The line in the uploaded file, for a path that libxml2 gave in the text of `toString`. */
  lineOf(xpath: string): number | undefined {
    return elementAt(this.document, xpath)?.line;
  }

  toString(): string {
    return this.document.root.toString({ format: false });
  }

  dispose(): void {
    this.document.dispose();
  }

  private find(xpath: string): XmlElement[] {
    return this.document.find(xpath, prefixes) as XmlElement[];
  }
}

export function attribute(element: XmlElement, name: string): string {
  return element.attr(name)?.value.trim() ?? '';
}
