import type { Command } from 'commander';
import { ignore } from '../../sdk/protocol/waiting.js';
import { Failure } from './failure.js';
import { printable, printableJson } from './printable.js';
import { type Cell, type Columns, Table } from './table.js';

const rowsPerWrite = 1000;

/** A command's results: tables and sentences for people, or with `--json`, what the API answered. */
export class Output {
  constructor(readonly isJson: boolean) {
    // Each write learns of its own error.
    process.stdout.on('error', ignore);
  }

  /** A table or a JSON array, of any length. With no items, people are told `whenEmpty`. */
  async list<Item>(
    items: AsyncIterable<Item> | Iterable<Item>,
    columns: Columns<Item>,
    whenEmpty: string,
  ): Promise<void> {
    const table = new Table();
    const cellsOf = (item: Item): Cell[] => Object.values(columns).map((cell) => cell(item));
    let isEmpty = true;
    for await (const batch of inBatches(items)) {
      if (this.isJson) {
        await this.write(`${isEmpty ? '[' : ','}\n${batch.map((item) => printableJson(item)).join(',\n')}`);
      } else {
        const headings = isEmpty ? [Object.keys(columns).map((heading) => heading.toUpperCase())] : [];
        await this.write(table.lay([...headings, ...batch.map(cellsOf)]));
      }
      isEmpty = false;
    }
    if (this.isJson) await this.write(isEmpty ? '[]\n' : '\n]\n');
    else if (isEmpty) this.note(whenEmpty);
  }

  /** One thing: for people, a line for each of the facts that is not undefined. */
  details(value: unknown, facts: Record<string, Cell>): Promise<void> {
    if (this.isJson) return this.json(value);
    return this.write(new Table().lay(Object.entries(facts).filter(([, cell]) => cell !== undefined)));
  }

  /** What a change came to: for people, the lines given. */
  done(value: unknown, ...lines: string[]): Promise<void> {
    if (this.isJson) return this.json(value ?? {});
    return this.write(lines.map((line) => `${printable(line)}\n`).join(''));
  }

  /** A remark for people, on standard error so that it never mixes with results. */
  note(line: string): void {
    if (!this.isJson) console.error(printable(line));
  }

  /** Writes what is given as it is, and resolves once the system has taken it. */
  write(content: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => {
      process.stdout.write(content, (error?: NodeJS.ErrnoException | null) => {
        if (!error) resolve();
        else reject(error.code === 'EPIPE' ? new Failure('outputClosed', 'The output was closed.') : error);
      });
    });
  }

  private json(value: unknown): Promise<void> {
    return this.write(`${printableJson(value, 2)}\n`);
  }
}

export function outputOf(command: Command): Output {
  return new Output(command.optsWithGlobals<{ json?: boolean }>().json === true);
}

async function* inBatches<Item>(items: AsyncIterable<Item> | Iterable<Item>): AsyncGenerator<Item[]> {
  const batch: Item[] = [];
  for await (const item of items) {
    if (batch.push(item) === rowsPerWrite) yield batch.splice(0);
  }
  if (batch.length > 0) yield batch;
}
