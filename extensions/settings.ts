import { type Check, compileCheck } from '../platform/schema.js';
import { invalid, messageOf, QuaysideError } from '../sdk/protocol/errors.js';
import { KiB } from '../sdk/protocol/limits.js';
import { within } from '../sdk/protocol/waiting.js';
import type { Extension, SetUp } from './contract.js';

const most = { bytes: 128 * KiB, depth: 48, configureMs: 2000 };
const checks = new WeakMap<Extension, Check<Extension['settings']>>();

/** Throws if the extension's schema cannot be compiled. */
export function settingsCheckOf(extension: Extension): Check<Extension['settings']> {
  const check = checks.get(extension) ?? compileCheck(extension.settings, 'json');
  checks.set(extension, check);
  return check;
}

/** The settings to store, or `invalid_request`, naming the cause. */
export async function acceptSettings(extension: Extension, given: object, setUp: SetUp): Promise<object> {
  if (isDeeper(given, most.depth))
    throw invalid('settings', `must not be nested more than ${most.depth} deep`, 'too_large');
  if (Buffer.byteLength(JSON.stringify(given)) > most.bytes)
    throw invalid('settings', `must not be larger than ${most.bytes} bytes`, 'too_large');
  const checked = settingsCheckOf(extension)(given);
  const late = (): never => {
    throw new Error(`${extension.name} did not check them in time`);
  };
  try {
    return (await within(
      most.configureMs,
      Promise.resolve(extension.configure?.(checked, setUp) ?? checked),
      late,
    )) as object;
  } catch (error) {
    throw error instanceof QuaysideError ? error : invalid('settings', `are refused: ${messageOf(error)}`);
  }
}

function isDeeper(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeper(inner, depth - 1));
}
