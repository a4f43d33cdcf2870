import { QuaysideError } from '../../sdk/protocol/errors.js';
import { Failure } from '../terminal/failure.js';
import { counted } from '../terminal/words.js';
import type { Path, YamlFile } from './yaml-file.js';

const mostShown = 20;

/** What is wrong with a file, gathered so that one run tells of much of it. */
export class Faults {
  private readonly lines: string[] = [];

  constructor(readonly file: YamlFile) {}

  add(path: Path, message: string, field?: string): void {
    this.lines.push(`${this.file.placeOf(path, field)}: ${message}`);
  }

  /** Takes a refusal of what stands at the path. Any other error is thrown on. */
  addRefusal(path: Path, error: unknown): void {
    const isRefusal =
      error instanceof QuaysideError &&
      ['invalid_request', 'too_large', 'not_found', 'conflict'].includes(error.code);
    if (!isRefusal) throw error;
    const message = error.message.replace(/^body /, `${path.at(-1) ?? 'The file'} `);
    this.add(path, message + hintFor(message), error.details.errors?.[0]?.field);
  }

  throwIfAny(): void {
    const count = this.lines.length;
    if (count === 0) return;
    const shown = this.lines.sort(new Intl.Collator('en', { numeric: true }).compare).slice(0, mostShown);
    const more = count > mostShown ? [`and ${count - mostShown} more`] : [];
    throw new Failure('usage', `${this.file.name} has ${counted(count, 'fault')}, so nothing was changed.`, [
      ...shown,
      ...more,
    ]);
  }
}

function hintFor(message: string): string {
  if (message.includes('\u00a0')) return '; it has a no-break space';
  if (message.endsWith('must be boolean')) return ': true or false';
  if (message.endsWith('must be string')) return '; put it in quotes, also if it is empty';
  if (message.endsWith('must be object')) return ': NAME: VALUE lines, without dashes';
  if (message.startsWith('password '))
    return '; the file holds no secrets, and members choose their own with an invitation';
  return '';
}
