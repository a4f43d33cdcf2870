/* Patterns as text. As in RELAX NG's compact syntax, operators have no precedence: mixing them takes parentheses. */
import { invalid, type QuaysideError } from '../../sdk/protocol/errors.js';
import { type Group, group, nothing, operators, type Pattern, repetition } from './pattern.js';

const token = /(?<name>[\p{L}\p{N}][\p{L}\p{N}\p{M}_.-]*)|\{(?<min>\d{1,6})(?:,(?<max>\d{0,6}))?\}|\S/gu;

const kinds = new Map(
  Object.entries(operators).map(([kind, sign]) => [sign as string, kind as Group['kind']]),
);

const counts = new Map<string, [min: number, max: number]>([
  ['?', [0, 1]],
  ['*', [0, Infinity]],
  ['+', [1, Infinity]],
]);

export function parsePattern(text: string): Pattern {
  return text === '' ? nothing : new Parser(text).whole();
}

/** Sorts parallel branches, whose order means nothing, so that equal patterns have one text. */
export function printPattern(pattern: Pattern): string {
  if (typeof pattern === 'string') return pattern;
  if (pattern.kind === 'repetition') {
    const { part, min, max } = pattern;
    return `${printPart(part)}{${min},${max === Infinity ? '' : max}}`;
  }
  const parts = pattern.parts.map(printPart);
  return (pattern.kind === 'parallel' ? parts.sort() : parts).join(operators[pattern.kind]);
}

function printPart(part: Pattern): string {
  return typeof part === 'string' ? part : `(${printPattern(part)})`;
}

class Parser {
  private readonly tokens: RegExpExecArray[];
  private place = 0;

  constructor(text: string) {
    this.tokens = [...text.matchAll(token)];
  }

  whole(): Pattern {
    const pattern = this.group();
    if (this.sign !== '') throw this.lacks('one of , | & or its end');
    return pattern;
  }

  private get sign(): string {
    return this.tokens[this.place]?.[0] ?? '';
  }

  private take(sign: string): boolean {
    const isThere = this.sign === sign;
    if (isThere) this.place++;
    return isThere;
  }

  private group(): Pattern {
    const first = this.counted(this.single());
    const kind = kinds.get(this.sign);
    if (!kind) return first;
    const parts = [first];
    while (this.take(operators[kind])) parts.push(this.counted(this.single()));
    if (kinds.has(this.sign))
      throw this.lacks(`parentheses to mix "${operators[kind]}" with another operator`);
    return group(kind, parts);
  }

  private single(): Pattern {
    const name = this.tokens[this.place]?.groups?.name;
    if (name !== undefined && this.take(name)) return name;
    if (!this.take('(')) throw this.lacks('the name of a step or "("');
    const inner = this.group();
    if (!this.take(')')) throw this.lacks('one of , | & or ")"');
    return inner;
  }

  private counted(part: Pattern): Pattern {
    const { min, max = min } = this.tokens[this.place]?.groups ?? {};
    const written = min === undefined ? undefined : [Number(min), max ? Number(max) : Infinity];
    const [least, most] = written ?? counts.get(this.sign) ?? [];
    if (least === undefined || most === undefined) return part;
    if (most < Math.max(least, 1)) throw this.lacks('a count whose maximum is not 0 or below its minimum');
    this.place++;
    return repetition(part, least, most);
  }

  private lacks(what: string): QuaysideError {
    const found = this.tokens[this.place];
    const where = found
      ? `at character ${found.index + 1}, which has ${JSON.stringify(found[0])}`
      : 'at its end';
    return invalid('pattern', `needs ${what} ${where}`);
  }
}
