import { printable } from './printable.js';
import { size } from './words.js';

const everyMs = 200;

/** One line on standard error, and only if that is a terminal and the work takes a while. */
export class Progress {
  private shownAt = performance.now();
  private isShown = false;

  show(line: string): void {
    if (!process.stderr.isTTY || performance.now() - this.shownAt < everyMs) return;
    this.clear();
    process.stderr.write(printable(line).slice(0, (process.stderr.columns || 80) - 1));
    this.shownAt = performance.now();
    this.isShown = true;
  }

  clear(): void {
    if (!this.isShown) return;
    process.stderr.cursorTo(0);
    process.stderr.clearLine(0);
    this.isShown = false;
  }
}

export async function* withProgress(
  chunks: AsyncIterable<Uint8Array>,
  label: string,
  total?: number,
): AsyncGenerator<Uint8Array> {
  const progress = new Progress();
  let bytes = 0;
  try {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      const share = total ? ` of ${size(total)} (${Math.floor((100 * bytes) / total)}%)` : '';
      progress.show(`${size(bytes)}${share}  ${label}`);
      yield chunk;
    }
  } finally {
    progress.clear();
  }
}
