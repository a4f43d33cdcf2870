/*
 * Matching by partial derivatives (Antimirov): a case is the set of patterns that may still follow, one for each
 * way of reading its messages so far. Nothing is compiled ahead, so parallel branches cost no product of states.
 */
import { KiB } from '../../sdk/protocol/limits.js';
import { printPattern } from './notation.js';
import { type Group, group, nothing, type Pattern, repetition } from './pattern.js';

/** Of all the readings of one case together, as text. */
const longestReadings = 32 * KiB;

export function mayEnd(pattern: Pattern): boolean {
  if (typeof pattern === 'string') return false;
  if (pattern.kind === 'repetition') return pattern.min === 0 || mayEnd(pattern.part);
  return pattern.kind === 'choice' ? pattern.parts.some(mayEnd) : pattern.parts.every(mayEnd);
}

export function nextSteps(readings: Pattern[]): string[] {
  return [...new Set(readings.flatMap(firstSteps))];
}

/**
 * The readings, by their text, after a message that fits these steps: none if it is out of turn, and undefined if
 * they are too many to keep.
 */
export function advance(readings: Pattern[], steps: ReadonlySet<string>): Map<string, Pattern> | undefined {
  const found = new Map<string, Pattern>();
  let size = 0;
  for (const reading of readings) {
    for (const remainder of remainders(reading, steps)) {
      const text = printPattern(remainder);
      if (!found.has(text)) size += text.length;
      if (size > longestReadings) return undefined;
      found.set(text, remainder);
    }
  }
  return found;
}

/** The parts in which the next message may fall: in a sequence, up to the first that cannot be skipped. */
function openParts({ kind, parts }: Group): Pattern[] {
  const required = kind === 'sequence' ? parts.findIndex((part) => !mayEnd(part)) : -1;
  return required < 0 ? parts : parts.slice(0, required + 1);
}

function firstSteps(pattern: Pattern): string[] {
  if (typeof pattern === 'string') return [pattern];
  return pattern.kind === 'repetition' ? firstSteps(pattern.part) : openParts(pattern).flatMap(firstSteps);
}

function* remainders(pattern: Pattern, steps: ReadonlySet<string>): Generator<Pattern> {
  if (typeof pattern === 'string') {
    if (steps.has(pattern)) yield nothing;
  } else if (pattern.kind === 'repetition') {
    const again = repetition(pattern.part, Math.max(pattern.min - 1, 0), pattern.max - 1);
    for (const rest of remainders(pattern.part, steps)) yield group('sequence', [rest, again]);
  } else {
    const { kind, parts } = pattern;
    for (const [place, part] of openParts(pattern).entries()) {
      for (const rest of remainders(part, steps)) {
        if (kind === 'choice') yield rest;
        else yield group(kind, parts.with(place, rest).slice(kind === 'sequence' ? place : 0));
      }
    }
  }
}
