import widthOf from 'fast-string-width';
import { printable } from './printable.js';

export type Cell = string | number | boolean | null | undefined;

/** Each heading, and how to get its cell from an item. */
export type Columns<Item> = Record<string, (item: Item) => Cell>;

/** One long text must not push the rest of every row off the screen. */
const widestColumn = 60;

function textOf(cell: Cell): string {
  if (typeof cell === 'boolean') return cell ? 'yes' : 'no';
  return printable(String(cell ?? '').replace(/\r?\n/g, ' ')) || '-';
}

/** Aligns rows that come in batches. Columns only ever grow, and no cell is cut. */
export class Table {
  private readonly widths: number[] = [];

  lay(rows: Cell[][]): string {
    const texts = rows.map((row) => row.map(textOf));
    for (const row of texts) {
      row.forEach((text, column) => {
        this.widths[column] = Math.min(widestColumn, Math.max(this.widths[column] ?? 0, widthOf(text)));
      });
    }
    return texts.map((row) => `${this.line(row)}\n`).join('');
  }

  private line(row: string[]): string {
    return row
      .map((text, column) => text + ' '.repeat(Math.max(0, (this.widths[column] ?? 0) - widthOf(text))))
      .join('  ')
      .trimEnd();
  }
}
