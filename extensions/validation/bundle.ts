import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import type { FieldError } from '../../sdk/protocol/errors.js';

/** A resource's files by their relative paths, with the one that leads to the others. */
export interface Bundle {
  entry: string;
  files: Record<string, Buffer>;
}

/** What is wrong with a bundle, in words for the one who uploads it. */
export class BundleError extends Error {
  constructor(readonly errors: FieldError[]) {
    super(errors[0]?.message);
  }
}

export function faultIn(path: string, ...errors: FieldError[]): BundleError {
  return new BundleError(
    errors.map(({ field, message }) => ({ field: field ? `${path}, ${field}` : path, message })),
  );
}

export function notSupplied(location: string): string {
  return `It refers to ${location}, which is not among the files. Nothing is fetched, so upload it too`;
}

/** Whether a location in the file `from` is a URL, or a path that leaves the bundle. */
export function leadsOutside(from: string, location: string): boolean {
  return /^([a-z][a-z\d+.-]*:|[/\\])/i.test(location) || follow(from, location).startsWith('../');
}

/**
 * The paths that a location in the file `from` may mean. A relative one means the file at that place. One that leads
 * outside means the other files whose paths end most like it, so that a saved copy stands in for the original.
 */
export function locate(paths: string[], from: string, location: string): string[] {
  const wanted = follow(from, location);
  if (leadsOutside(from, location)) {
    const others = paths.filter((path) => path !== from);
    const longest = Math.max(1, ...others.map((path) => sharedEnding(path, wanted)));
    return others.filter((path) => sharedEnding(path, wanted) === longest);
  }
  if (paths.includes(wanted)) return [wanted];
  return paths.filter((path) => fold(path) === fold(wanted));
}

function follow(from: string, location: string): string {
  return posix.join(posix.dirname(from), unescape(location).replaceAll('\\', '/'));
}

/** As Windows and macOS compare the names of files. */
export function fold(path: string): string {
  return path.normalize().toLowerCase();
}

function sharedEnding(path: string, other: string): number {
  const parts = fold(path).split('/').reverse();
  const otherParts = fold(other).split('/').reverse();
  const shared = parts.findIndex((part, index) => part !== otherParts[index]);
  return shared === -1 ? parts.length : shared;
}
