import { MiB } from '../../../sdk/protocol/limits.js';
import { Fault } from './fault.js';

const longestLine = 256 * MiB;

export interface Line {
  number: number;
  text: string;
  /** Undefined if the line is not JSON. */
  value: Record<string, unknown> | undefined;
  isUnfinished: boolean;
}

/** The lines that are not blank, without a byte order mark or the white space around them. */
export async function* readLines(source: AsyncIterable<Uint8Array>): AsyncGenerator<Line> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let number = 1;
  let open = '';
  for await (const chunk of source) {
    const [more = '', ...starts] = decode(decoder, chunk).split('\n');
    open += more;
    if (open.length > longestLine) throw new Fault('unreadable', `Line ${number} is too long for an export`);
    for (const start of starts) {
      yield* lineOf(number++, open, false);
      open = start;
    }
  }
  yield* lineOf(number, open, true);
}

function decode(decoder: InstanceType<typeof TextDecoder>, chunk: Uint8Array): string {
  try {
    return decoder.decode(chunk, { stream: true });
  } catch {
    const advice = 'If it was saved as UTF-16, as PowerShell does with >, download it again with curl -o';
    throw new Fault('unreadable', `The file is not in UTF-8, as every export is. ${advice}`);
  }
}

function lineOf(number: number, padded: string, isUnfinished: boolean): Line[] {
  const text = padded.trim();
  return text === '' ? [] : [{ number, text, value: parse(text), isUnfinished }];
}

function parse(text: string): Line['value'] {
  try {
    return Object(JSON.parse(text)) as Line['value'];
  } catch {
    return undefined;
  }
}
