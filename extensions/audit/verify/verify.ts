import { messageOf } from '../../../sdk/protocol/errors.js';
import type { Chained } from '../events.js';
import { altered, Fault, Gap } from './fault.js';
import { type Line, readLines } from './lines.js';
import { type Expectations, type Findings, Verification } from './verification.js';

/** Reads an export once, a line at a time. Throws a `Fault` that names the first thing wrong with it. */
export async function verifyExport(
  source: AsyncIterable<Uint8Array>,
  expected: Expectations = {},
): Promise<Findings> {
  const lines = readLines(source);
  let verification: Verification | undefined;
  let findings: Findings | undefined;
  for await (const line of lines) {
    if (findings) throw altered(`Line ${line.number} was added after the seal`);
    try {
      if (verification) findings = verification.take(line);
      else verification = new Verification(line, expected);
    } catch (error) {
      if (error instanceof Gap) throw await explain(error, lines);
      throw error instanceof Fault ? error : altered(`Line ${line.number} was edited: ${messageOf(error)}`);
    }
  }
  if (findings) return findings;
  throw verification?.cutShort() ?? new Fault('unreadable', 'The file is empty');
}

/** Only the rest of the file tells whether a missing record was moved or removed. */
async function explain({ position, line }: Gap, rest: AsyncIterable<Line>): Promise<Fault> {
  for await (const { number, value } of rest) {
    if ((value?.record as Partial<Chained> | undefined)?.position === position)
      return altered(
        `Record ${position} was reordered: it is on line ${number}, but belongs before line ${line}`,
      );
  }
  return altered(`Record ${position} was removed: it belongs before line ${line}`);
}
