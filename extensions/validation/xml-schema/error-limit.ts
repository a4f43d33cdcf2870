import { XmlErrorStruct } from 'libxml2-wasm/lib/libxml2.mjs';

const readers = { node: XmlErrorStruct.node.bind(XmlErrorStruct), message: XmlErrorStruct.message };

/**
 * libxml2-wasm works out a path for every error by counting siblings, so a long list with the same mistake in each
 * item takes quadratic time. It has no option against that; so, past the limit, it is shown no node and no text.
 */
export function withErrorLimit(limit: number, validate: () => void): void {
  let count = 0;
  XmlErrorStruct.message = (error) => (++count > limit ? '' : readers.message(error));
  XmlErrorStruct.node = (error) => (count > limit ? 0 : readers.node(error));
  try {
    validate();
  } finally {
    Object.assign(XmlErrorStruct, readers);
  }
}
