import { coreSteps } from '../definition.js';

/** An extension's reason for a verdict may quote the message, and so must be guarded like its body. */
export function mayQuoteBody(by: string | undefined): boolean {
  return by !== undefined && !coreSteps.includes(by);
}
