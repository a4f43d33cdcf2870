import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

/** Found through the package, since another process can load only compiled code, even where this one runs sources. */
const root = pathToFileURL(createRequire(import.meta.url).resolve('quayside/package.json'));

/** The URL of a compiled module in this folder, such as `policy/task`. */
export function taskModule(path: string): string {
  return new URL(`dist/extensions/${path}.js`, root).href;
}
