import { invalid } from '../../sdk/protocol/errors.js';

export const anyType = '*';

/** Parts before the `*`. It bounds the keys of the state that one message reads. */
const deepestFamily = 6;

/** Every pattern that a type, or all of a pattern's types, fit: for `a.b`, itself, `a.*` and `*`. */
export function patternsOver(type: string | null): string[] {
  const families = (type ?? '').split('.', deepestFamily + 1).slice(0, -1);
  const prefixes = families.map((_part, index) => `${families.slice(0, index + 1).join('.')}.*`);
  return [...new Set([type ?? anyType, ...prefixes, anyType])];
}

export function isWithin(type: string | null, patterns: ReadonlySet<string>): boolean {
  return patternsOver(type).some((pattern) => patterns.has(pattern));
}

export function checkPattern(field: string, pattern: string): void {
  if (!pattern.includes('*')) return;
  if (!/^([^*]*\.)?\*$/.test(pattern))
    throw invalid(field, 'may have a * only alone, or after a last full stop, as in benefit.*');
  if (pattern.split('.').length > deepestFamily + 1)
    throw invalid(field, `must not have more than ${deepestFamily} parts before its *`);
}
