import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { taskModule } from '../task-module.js';

const compiledCode = resolve(fileURLToPath(taskModule('workshop/lockdown')), '../../..');
const relativeImport = /\b(?:from|import|require)\s*\(?\s*['"](\.\.?\/[^'"]+)['"]/g;

/** Node's options for a process that may read the code of this module, and nothing else. */
export function confinementOptions(module: string): string[] {
  const isStable = process.allowedNodeEnvironmentFlags.has('--permission');
  return [
    isStable ? '--permission' : '--experimental-permission',
    ...readablePaths(fileURLToPath(module)).map((path) => `--allow-fs-read=${path}`),
    '--disallow-code-generation-from-strings',
    `--import=${taskModule('workshop/lockdown')}`,
  ];
}

/** Never the folder of a module or a project, since secrets may lie beside the code. */
function readablePaths(file: string): string[] {
  const packages = [...foldersAbove(compiledCode), ...foldersAbove(file)].flatMap((folder) => [
    join(folder, 'node_modules'),
    join(folder, 'package.json'),
  ]);
  const present = [compiledCode, ...packages, ...filesImportedBy(file)].filter((path) => existsSync(path));
  const paths = [...new Set(present.flatMap((path) => [path, realpathSync(path)]))];
  // Node 20 aborts when it is given a path that another one covers.
  return paths.filter((path) => !paths.some((folder) => path.startsWith(folder + sep)));
}

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...foldersAbove(parent)];
}

/** The module and those that it imports by a relative path, directly or not. */
function filesImportedBy(module: string): Set<string> {
  const files = new Set([module]);
  for (const file of files) {
    if (file.startsWith(compiledCode + sep) || !existsSync(file)) continue;
    for (const [, path = ''] of readFileSync(file, 'utf8').matchAll(relativeImport)) {
      if (/\.([cm]?js|json|wasm)$/.test(path)) files.add(resolve(dirname(file), path));
    }
  }
  return files;
}
