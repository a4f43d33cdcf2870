import { Expression, type Purpose } from '../../platform/cel.js';
import { invalid, messageOf } from '../../sdk/protocol/errors.js';

export { Cel, Namespaces } from '../../sdk/protocol/api/expressions.js';

const stringLiteral = /"[^"]*"|'[^']*'/g;
const prefix = /[\p{L}_][\p{L}\p{N}_.-]*(?=:[^:])/gu;

/** Refuses now whatever would fail for every message. */
export async function checkExpression(
  field: string,
  source: string | undefined,
  purpose: Purpose,
  namespaces: Record<string, string> = {},
): Promise<void> {
  if (source === undefined) return;
  try {
    const expression = new Expression(source, purpose);
    expression.checkRegularExpressions();
    for (const path of expression.paths) await checkPath(path, namespaces);
  } catch (error) {
    throw invalid(field, `is not a valid ${purpose}: ${messageOf(error)}`);
  }
}

async function checkPath(path: string, namespaces: Record<string, string>): Promise<void> {
  // Its WebAssembly is loaded only by a gateway that needs it.
  const { XmlXPath } = await import('libxml2-wasm');
  XmlXPath.compile(path).dispose();
  for (const [name] of path.replace(stringLiteral, '').matchAll(prefix)) {
    if (name !== 'xml' && !Object.hasOwn(namespaces, name))
      throw new Error(`the prefix ${name} is not in namespaces`);
  }
}
