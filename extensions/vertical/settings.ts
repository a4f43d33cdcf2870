import Type from 'typebox';
import { Identifier } from '../../sdk/protocol/api/common.js';
import { invalid } from '../../sdk/protocol/errors.js';
import type { Directory } from '../contract.js';

export const daySeconds = 86_400;

export function Described(description: string): Type.TString {
  return Type.String({ ...Identifier, description });
}

export function Seconds(description: string): Type.TNumber {
  return Type.Number({ exclusiveMinimum: 0, maximum: 3650 * daySeconds, description });
}

/** A time in whole milliseconds, some seconds after another. */
export function later(time: number, seconds: number): number {
  return time + Math.ceil(seconds * 1000);
}

/** The name as it is registered, which is how messages spell it. */
export function registeredName(
  directory: Directory,
  kind: keyof Directory,
  field: string,
  name: string,
): string {
  const found = directory[kind](name);
  if (!found) throw invalid(field, `names no ${kind}: ${JSON.stringify(name)}`);
  return found.name;
}
