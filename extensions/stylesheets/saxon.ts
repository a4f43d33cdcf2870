import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { compileFunction } from 'node:vm';

/** An opaque value of XPath's data model. */
export type XdmValue = object;

export interface SaxonError extends Error {
  code?: string;
  xsltModule?: string;
  xsltLineNr?: string | number;
}

/** The part of saxon-js that is used here. The package has no types. */
export interface Saxon {
  transform(options: {
    stylesheetInternal: object;
    stylesheetParams: Record<string, string>;
    sourceText: string;
    documentPool: Record<string, XdmValue>;
    destination: 'serialized';
    outputProperties: Record<string, string | boolean>;
    deliverMessage(message: { textContent: string }): void;
    deliverResultDocument(): { destination: 'serialized'; save(): void };
  }): { principalResult: string | null };
  XPath: { evaluate(expression: string, context: null, options: { params: object }): XdmValue | null };
}

/** What a package gets in place of Node's own. */
export interface Surroundings {
  modules: Record<string, unknown>;
  process: object;
  print: (text: unknown) => void;
}

const require = createRequire(import.meta.url);
const harmlessModules = new Set(['path', 'stream', 'url', 'util']);

/**
 * Runs a CommonJS package, unmodified, with its own `require`, `process` and `global`. A stylesheet's `doc()` and
 * `js:` functions thus find nothing of Node's, even before the limits of a confined process come into play.
 */
export function runPackage(name: 'saxon-js' | 'xslt3', surroundings: Surroundings): unknown {
  const { modules, process, print } = surroundings;
  const module = { exports: {} };
  const scope = {
    module,
    exports: module.exports,
    require: (id: string): unknown => (harmlessModules.has(id) ? require(id) : modules[id]),
    process,
    global: {},
    console: { log: print, warn: print, error: print },
  };
  const filename = require.resolve(name);
  const run = compileFunction(readFileSync(filename, 'utf8'), Object.keys(scope), { filename });
  Reflect.apply(run, module.exports, Object.values(scope));
  return module.exports;
}

export function loadSaxon(fs: object, print: Surroundings['print'] = () => undefined): Saxon {
  const refuse = (): never => {
    throw new Error('A stylesheet cannot reach the network');
  };
  return runPackage('saxon-js', {
    modules: { fs, axios: Object.assign(refuse, { get: refuse }) },
    process: { platform: process.platform, cwd: () => '/' },
    print,
  }) as Saxon;
}
