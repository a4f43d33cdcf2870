import { type Faults, toUtf8 } from '../encoding.js';
import type { Task } from '../task.js';
import { parseXmlFile } from '../xml/parse.js';
import { type Bundle, BundleError, faultIn } from './bundle.js';
import { bounded } from './findings.js';
import type { Compilation } from './jobs.js';
import { compileJsonSchema } from './json-schema/compile.js';
import { compileXmlSchema } from './xml-schema/compile.js';
import { schemaNamespace } from './xml-schema/schema-file.js';

const stylesheetNamespace = 'http://www.w3.org/1999/XSL/Transform';

const task: Task<undefined, Bundle, Compilation | Faults> = () => (bundle) => {
  try {
    const kind = kindOf(bundle.entry, bundle.files[bundle.entry] ?? Buffer.of());
    if (kind === 'stylesheet') return { kind };
    const linked = kind === 'xml-schema' ? compileXmlSchema(bundle) : compileJsonSchema(bundle);
    return { kind, compiled: Buffer.from(JSON.stringify(linked)) };
  } catch (error) {
    if (error instanceof BundleError) return { errors: bounded(error.errors) };
    throw error;
  }
};
export default task;

function kindOf(path: string, content: Buffer): Compilation['kind'] {
  const text = toUtf8(content, '', 'latin1');
  if ('errors' in text) throw faultIn(path, ...text.errors);
  if (!text.toString().trimStart().startsWith('<')) return 'json-schema';

  const document = parseXmlFile(content);
  if ('errors' in document) throw faultIn(path, ...document.errors);
  const { name, namespaceUri } = document.root;
  const isStylesheet = document.eval('boolean(/xsl:* | /*/@xsl:version)', { xsl: stylesheetNamespace });
  document.dispose();
  if (isStylesheet) return 'stylesheet';
  if (namespaceUri === schemaNamespace) return 'xml-schema';
  const message = namespaceUri.includes('schematron')
    ? 'Schematron rules must first be compiled to XSLT; an administrator then installs that stylesheet'
    : `Its root element {${namespaceUri}}${name} is that of neither an XML Schema nor a stylesheet`;
  throw faultIn(path, { message });
}
