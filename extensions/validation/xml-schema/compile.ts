import { type ErrorDetail, XmlValidateError } from 'libxml2-wasm';
import type { FieldError } from '../../../sdk/protocol/errors.js';
import { type Bundle, BundleError } from '../bundle.js';
import { Linker } from './linker.js';
import { type LinkedXmlSchema, XmlSchema } from './schema.js';

/** Throws a `BundleError` unless libxml2 accepts the result. */
export function compileXmlSchema(bundle: Bundle): LinkedXmlSchema {
  const linker = new Linker(bundle);
  try {
    const linked = linker.link();
    new XmlSchema(linked).dispose();
    return linked;
  } catch (error) {
    if (!(error instanceof XmlValidateError)) throw error;
    throw new BundleError(
      error.details.filter(({ level }) => level > 1).map((detail) => trace(detail, linker)),
    );
  } finally {
    linker.dispose();
  }
}

/** In terms of the files as they were uploaded. */
function trace({ file = '', xpath, message }: ErrorDetail, { linked }: Linker): FieldError {
  const source = linked.get(file);
  const line = xpath && source?.lineOf(xpath);
  return {
    field: source && (line ? `${source.path}, line ${line}` : source.path),
    message: message.trim().replaceAll(/file-\d+\.xsd/g, (name) => linked.get(name)?.path ?? name),
  };
}
