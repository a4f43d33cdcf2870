import { createScanner, type JSONScanner } from 'jsonc-parser';

/** By name, the fields to keep: whole, or some of their own. */
export type Selection = Map<string, Selection | 'whole'>;

const path = /^(?:[^.\\]|\\[.\\])+(?:\.(?:[^.\\]|\\[.\\])+)*$/;

/** Names are joined by dots. A dot or a backslash within a name has a backslash before it. */
export function isPath(field: string): boolean {
  return path.test(field);
}

export function selectionOf(fields: string[]): Selection {
  const selection: Selection = new Map();
  for (const field of fields) {
    const names = [...field.matchAll(/(?:[^.\\]|\\.)+/g)].map(([name]) => name.replace(/\\(.)/g, '$1'));
    add(selection, names);
  }
  return selection;
}

function add(selection: Selection, [name = '', ...below]: string[]): void {
  const inner = selection.get(name) ?? new Map<string, Selection>();
  selection.set(name, below.length === 0 ? 'whole' : inner);
  if (below.length > 0 && inner !== 'whole') add(inner, below);
}

/**
 * Cuts valid JSON down to a selection, which applies to each element of an array. Kept values are copied as text, so
 * no number is rounded. Undefined if the JSON is neither an object nor an array.
 */
export function cutJson(text: string, selection: Selection): string | undefined {
  return new Cutter(text).cut(selection);
}

/** Each method starts at a value's first token, and ends at its last. */
class Cutter {
  private readonly scanner: JSONScanner;

  constructor(private readonly text: string) {
    this.scanner = createScanner(text, true);
    this.next();
  }

  cut(selection: Selection | 'whole'): string | undefined {
    if (selection === 'whole') return this.copy();
    if (this.sign === '{') return this.cutObject(selection);
    return this.sign === '[' ? this.cutArray(selection) : undefined;
  }

  /** The first character of the present token. */
  private get sign(): string {
    return this.text.charAt(this.scanner.getTokenOffset());
  }

  /** Moves on, past any comma or colon. */
  private next(): string {
    do this.scanner.scan();
    while (this.sign === ',' || this.sign === ':');
    return this.sign;
  }

  /** Of fields with one name the last counts, as it does for a condition. */
  private cutObject(selection: Selection): string {
    const kept = new Map<string, string>();
    while (this.next() !== '}') {
      const name = this.scanner.getTokenValue();
      const wanted = selection.get(name);
      this.next();
      const value = this.cut(wanted ?? 'whole');
      if (wanted && value !== undefined) kept.set(name, `${JSON.stringify(name)}:${value}`);
      else kept.delete(name);
    }
    return `{${[...kept.values()].join(',')}}`;
  }

  private cutArray(selection: Selection): string {
    const kept: string[] = [];
    while (this.next() !== ']') {
      const element = this.cut(selection);
      if (element !== undefined) kept.push(element);
    }
    return `[${kept.join(',')}]`;
  }

  private copy(): string {
    const start = this.scanner.getTokenOffset();
    for (let depth = 0; ; this.next()) {
      if (this.sign === '{' || this.sign === '[') depth++;
      if (this.sign === '}' || this.sign === ']') depth--;
      if (depth === 0) return this.text.slice(start, this.scanner.getPosition());
    }
  }
}
