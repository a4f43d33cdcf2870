/** A step's name, or a combination of patterns. */
export type Pattern = string | Group | Repetition;

export const operators = { sequence: ',', choice: '|', parallel: '&' } as const;

export interface Group {
  kind: keyof typeof operators;
  parts: Pattern[];
}

interface Repetition {
  kind: 'repetition';
  part: Pattern;
  min: number;
  max: number;
}

/** What is left when every step has been taken. */
export const nothing: Pattern = { kind: 'sequence', parts: [] };

/** Flattens what it can, so that equal remainders of a case are written alike. */
export function group(kind: Group['kind'], given: Pattern[]): Pattern {
  const parts = given
    .filter((part) => kind === 'choice' || part !== nothing)
    .flatMap((part) => (typeof part !== 'string' && part.kind === kind ? part.parts : [part]));
  return parts.length > 1 ? { kind, parts } : (parts[0] ?? nothing);
}

export function repetition(part: Pattern, min: number, max: number): Pattern {
  if (max === 0 || part === nothing) return nothing;
  return min === 1 && max === 1 ? part : { kind: 'repetition', part, min, max };
}

function partsOf(pattern: Group | Repetition): Pattern[] {
  return pattern.kind === 'repetition' ? [pattern.part] : pattern.parts;
}

export function stepsIn(pattern: Pattern): string[] {
  return typeof pattern === 'string' ? [pattern] : partsOf(pattern).flatMap(stepsIn);
}

export function depthOf(pattern: Pattern): number {
  return typeof pattern === 'string' ? 0 : 1 + Math.max(0, ...partsOf(pattern).map(depthOf));
}

/** The pattern as if the other steps had never been written in it. */
export function keepSteps(pattern: Pattern, isKept: (step: string) => boolean): Pattern {
  if (typeof pattern === 'string') return isKept(pattern) ? pattern : nothing;
  if (pattern.kind === 'repetition')
    return repetition(keepSteps(pattern.part, isKept), pattern.min, pattern.max);
  const parts = pattern.parts.map((part) => keepSteps(part, isKept));
  return group(
    pattern.kind,
    parts.filter((part) => part !== nothing),
  );
}
