import { messageOf } from '../../sdk/protocol/errors.js';
import { type Faults, lineAt, toUtf8 } from '../encoding.js';

const maxDepth = 256;

/** Reads a message's body. It blocks for as long as the body is large, so it belongs in a task. */
export function parseJson(body: Buffer, contentType: string): { value: unknown } | Faults {
  const source = toUtf8(body, contentType);
  if ('errors' in source) return source;
  const text = source.toString();
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const place = position === undefined ? {} : { field: lineAt(text, Number(position)) };
    return { errors: [{ ...place, message: `Not valid JSON: ${messageOf(error)}` }] };
  }
  if (!isDeeperThan(maxDepth, value)) return { value };
  return { errors: [{ message: `Objects and arrays are nested more than ${maxDepth} deep` }] };
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(levels - 1, child));
}
