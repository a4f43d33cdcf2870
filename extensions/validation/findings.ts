import type { FieldError } from '../../sdk/protocol/errors.js';
import { toText } from '../../sdk/protocol/text.js';
import type { Document } from '../stylesheets/jobs.js';

export const maxErrors = 20;
const maxLength = 1000;

/** Gives no errors for a valid document. */
export type Check = (document: Document) => FieldError[];

/** Errors quote the document and go into the journal, so their number and length are bounded. */
export function bounded(errors: FieldError[]): FieldError[] {
  return errors.slice(0, maxErrors).map(({ field, message }) => ({
    ...(field && { field: shorten(field) }),
    message: shorten(message),
  }));
}

/** The cause often follows a long quotation, so the middle is what goes. */
function shorten(text: string): string {
  const kept = maxLength / 2 - 1;
  return toText(text.length > maxLength ? `${text.slice(0, kept)}…${text.slice(-kept)}` : text, maxLength);
}

/** For those who are shown nothing but the sentence. */
export function withFirstError(sentence: string, [first]: FieldError[]): string {
  return [sentence, first?.field, first?.message].filter(Boolean).join(': ');
}
