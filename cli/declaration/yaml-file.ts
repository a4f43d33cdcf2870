import { isUtf8 } from 'node:buffer';
import { Composer, type CST, Lexer, LineCounter, Parser, type YAMLError } from 'yaml';
import { MiB } from '../../sdk/protocol/limits.js';
import { Failure } from '../terminal/failure.js';
import { nameOf, readInput } from '../terminal/files.js';
import { isMapping, type Mapping, YamlValues } from './yaml-values.js';

/** The keys that lead to a value. */
export type Path = readonly string[];

const mostBytes = 8 * MiB;
const mostDepth = 64;

/** A YAML document as plain values, which can say where each of them stands. */
export class YamlFile {
  readonly value: unknown;
  private readonly lines = new LineCounter();
  private readonly values = new YamlValues((offset, message) => this.fail(offset, message));

  static async read(file: string): Promise<YamlFile> {
    const bytes = await readInput(file, mostBytes);
    const text = new TextDecoder().decode(bytes);
    const fault = text.indexOf(isUtf8(bytes) ? '\0' : '\ufffd');
    if (fault < 0) return new YamlFile(nameOf(file), text);
    const before = text.slice(0, fault).split('\n');
    const place = `${nameOf(file)}:${before.length}:${(before.at(-1)?.length ?? 0) + 1}`;
    throw new Failure(
      'usage',
      `${place}: The encoding is not UTF-8, but perhaps UTF-16 or Windows-1252. Save the file as UTF-8.`,
    );
  }

  constructor(
    readonly name: string,
    text: string,
  ) {
    // The core schema whatever a %YAML line says, so that `no` is never false.
    const options = {
      schema: 'core',
      merge: false,
      resolveKnownTags: false,
      uniqueKeys: false,
    };
    const source = text.replace(/\r\n?/g, '\n');
    const [document, second] = new Composer(options).compose(this.tokensOf(source));
    const [fault] = document ? [...document.errors, ...document.warnings] : [];
    if (fault) this.fail(fault.pos[0], explain(fault, source));
    if (second) this.fail(second.range[0], 'A second document starts here; use one');
    this.value = this.values.of(document?.contents ?? null);
  }

  mapping(): Mapping {
    if (isMapping(this.value)) return this.value;
    return this.fail(0, this.value === null ? 'The file is empty' : 'The file must hold NAME: VALUE lines');
  }

  /** FILE:LINE:COLUMN of the deepest key that is there. `field` leads further, as an error names it: with dots between keys. */
  placeOf(path: Path, field = ''): string {
    const left = [...path];
    let rest = `${field}.`;
    let offset = 0;
    for (let value = this.value; typeof value === 'object' && value !== null;) {
      const offsets = this.values.offsets.get(value);
      let key = left.shift();
      if (key === undefined) {
        // Keys may have dots of their own.
        key = Object.keys(value)
          .filter((name) => rest.startsWith(`${name}.`))
          .sort()
          .at(-1);
        if (key === undefined) break;
        rest = rest.slice(key.length + 1);
      }
      offset = offsets?.get(key) ?? offset;
      value = (value as Mapping)[key];
    }
    return this.placeAt(offset);
  }

  /** Token by token, so that too deep a nesting is refused where it starts, and not after the whole text is parsed. */
  private *tokensOf(source: string): Generator<CST.Token> {
    const parser = new Parser(this.lines.addNewLine);
    this.lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(source)) {
      yield* parser.next(lexeme);
      // Beside the collections, the stack holds the document and a scalar.
      if (parser.stack.length > mostDepth + 2)
        this.fail(parser.offset, `This is nested more than ${mostDepth} deep`);
    }
    yield* parser.end();
  }

  private placeAt(offset: number): string {
    const { line, col } = this.lines.linePos(offset);
    return `${this.name}:${line}:${col}`;
  }

  private fail(offset: number, message: string): never {
    throw new Failure('usage', `${this.placeAt(offset)}: ${message}`);
  }
}

/** Names the causes that the parser's own words hide. */
function explain({ message, pos: [offset] }: YAMLError, source: string): string {
  const [line = ''] = source.slice(source.lastIndexOf('\n', offset) + 1).split('\n', 1);
  if (line.includes('\u00a0')) return 'This line has a no-break space, where YAML needs a plain one';
  return line.startsWith('```') ? 'This line is Markdown, not YAML; remove it' : message;
}
