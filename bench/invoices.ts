import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KiB } from '../sdk/protocol/limits.js';

/** The UBL invoices of a corpus, but for those named `edited-*`, which are faulty on purpose. */
export async function readInvoices(corpus: string): Promise<Buffer[]> {
  const folder = join(corpus, 'ubl', 'docs');
  const names = (await readdir(folder)).filter((name) => !name.startsWith('edited-'));
  return Promise.all(names.map((name) => readFile(join(folder, name))));
}

/** Those that have no PDF inside. */
export function isOrdinary(invoice: Buffer): boolean {
  return invoice.length < 32 * KiB;
}
