import { isUtf8 } from 'node:buffer';

/** libxml2's own limit. */
export const maxDepth = 256;
export const tooDeep = (depth = maxDepth): string => `Elements are nested more than ${depth} deep`;
export const noDoctype = 'A DOCTYPE is not allowed; send the document without it';

/** A program that sends a string sends UTF-8, whatever the declaration in it says. */
export function declaredEncoding(body: Buffer): string | undefined {
  if (isUtf8(body)) return undefined;
  return /^<\?xml\s[^>]*\sencoding\s*=\s*["']([\w.-]+)/.exec(body.toString('latin1', 0, 200))?.[1];
}
