import {
  XmlBufferInputProvider,
  xmlCleanupInputProvider,
  XmlDocument,
  xmlRegisterInputProvider,
  XmlValidateError,
  XsdValidator,
} from 'libxml2-wasm';
import type { FieldError } from '../../../sdk/protocol/errors.js';
import { maxErrors } from '../findings.js';
import { withErrorLimit } from './error-limit.js';
import { explain } from './explain.js';

/** Files that refer only to each other, by these names. The first leads to the rest. */
export type LinkedXmlSchema = [name: string, text: string][];

export class XmlSchema {
  /** The validator points into this, which would be freed if nothing held it. */
  private readonly source: XmlDocument;
  private readonly validator: XsdValidator;

  constructor(files: LinkedXmlSchema) {
    const [url, text = ''] = files[0] ?? [];
    this.source = XmlDocument.fromString(text, { url });
    const contents = Object.fromEntries(files.map(([name, content]) => [name, Buffer.from(content)]));
    xmlRegisterInputProvider(new XmlBufferInputProvider(contents));
    try {
      this.validator = XsdValidator.fromDoc(this.source);
    } finally {
      xmlCleanupInputProvider();
    }
  }

  check(document: XmlDocument): FieldError[] {
    try {
      withErrorLimit(maxErrors, () => this.validator.validate(document));
      return [];
    } catch (error) {
      if (!(error instanceof XmlValidateError) || error.details.length === 0) throw error;
      return error.details.slice(0, maxErrors).map((detail) => explain(document, detail));
    }
  }

  dispose(): void {
    this.validator.dispose();
    this.source.dispose();
  }
}
