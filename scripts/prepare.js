// Installs and builds whatever is missing or stale. It runs before there is a node_modules, so it imports no package.
import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const buildMark = 'dist/complete.tsbuildinfo';

function readJson(file) {
  return JSON.parse(readFileSync(file, 'utf8'));
}

/** Progress goes to standard error, which leaves standard output to the command that follows. */
function run(announcement, file, args) {
  console.error(announcement);
  const { status, error } = spawnSync(file, args, { stdio: ['ignore', 2, 2] });
  if (error) console.error(error.message);
  if (status !== 0) process.exit(status ?? 1);
}

function checkNode() {
  const minimum = readJson('package.json').engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(minimum, 'en', { numeric: true }) >= 0) return;
  console.error(`Quayside needs Node.js ${minimum} or later, and this is ${process.versions.node}.`);
  process.exit(1);
}

/** npm writes its own record of node_modules last, so an interrupted installation has none. */
function dependenciesAreCurrent() {
  if (!existsSync('node_modules/.package-lock.json')) return false;
  const installed = readJson('node_modules/.package-lock.json').packages;
  return Object.entries(readJson('package-lock.json').packages)
    .filter(([path, { optional }]) => path !== '' && !optional)
    .every(([path, { version }]) => installed[path]?.version === version);
}

function sourceFiles() {
  return readJson('tsconfig.json')
    .include.filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((file) => file.endsWith('.ts') && !file.endsWith('.d.ts'));
}

function build() {
  const sources = sourceFiles();
  const isIncomplete = sources.some((file) => !existsSync(join('dist', file.replace(/\.ts$/, '.js'))));
  const builtAt = statSync(buildMark, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const isStale = [...sources, 'tsconfig.json', 'package-lock.json'].some(
    (file) => statSync(file).mtimeMs > builtAt,
  );
  if (!isIncomplete && !isStale) return;

  // An incremental build does not notice that one of its outputs was deleted.
  if (isIncomplete) rmSync('dist/build.tsbuildinfo', { force: true });
  const startedAt = new Date();
  run('Building.', process.execPath, ['node_modules/typescript/bin/tsc']);
  chmodSync(readJson('package.json').bin.quayside, 0o755);
  // Dated from the start, so that a file edited during the build counts as newer.
  writeFileSync(buildMark, '');
  utimesSync(buildMark, startedAt, startedAt);
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
checkNode();
if (!dependenciesAreCurrent()) {
  run('Installing dependencies.', 'npm', ['ci', '--include=dev', '--no-audit', '--no-fund']);
}
build();
