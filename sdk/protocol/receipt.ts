import { invalid } from './errors.js';
import type { Reading } from './operations.js';

export interface Receipt extends Omit<Reading, 'channel'> {
  sequence: number;
  token: string;
}

/** The token of a message that was handed out on a socket, where there are no loans. */
export const turnToken = 'turn';

export function writeReceipt({ incarnation, reader, sequence, token }: Receipt): string {
  return `${incarnation}.${reader}.${sequence}.${token}`;
}

export function readReceipt(receipt: string, index: number): Receipt & { receipt: string } {
  const [, incarnation, reader, sequence, token] = /^(\d+)\.(\d+)\.(\d{1,15})\.([\w-]+)$/.exec(receipt) ?? [];
  if (token === undefined) throw invalid(`receipts.${index}`, 'is not a receipt');
  return {
    incarnation: Number(incarnation),
    reader: Number(reader),
    sequence: Number(sequence),
    token,
    receipt,
  };
}
