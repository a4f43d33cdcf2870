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
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const consoleFolder = join('admin-service', 'console');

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

function filesIn(folders) {
  return folders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)));
}

/** Runs a build unless its mark is newer than all of its inputs. */
function buildIfStale(mark, inputs, build) {
  const builtAt = statSync(mark, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if ([...inputs, 'tsconfig.json', 'package-lock.json'].every((file) => statSync(file).mtimeMs <= builtAt))
    return;
  const startedAt = new Date();
  build();
  // Dated from the start, so that a file edited during the build counts as newer.
  writeFileSync(mark, '');
  utimesSync(mark, startedAt, startedAt);
}

function buildGateway() {
  const mark = 'dist/complete.tsbuildinfo';
  const sources = filesIn(readJson('tsconfig.json').include).filter(
    (file) => file.endsWith('.ts') && !file.endsWith('.d.ts') && !file.startsWith(consoleFolder + sep),
  );
  // An incremental build does not notice that one of its outputs was deleted.
  if (sources.some((file) => !existsSync(join('dist', file.replace(/\.ts$/, '.js'))))) {
    for (const record of [mark, 'dist/build.tsbuildinfo']) rmSync(record, { force: true });
  }
  buildIfStale(mark, sources, () => {
    run('Building.', process.execPath, ['node_modules/typescript/bin/tsc']);
    chmodSync(readJson('package.json').bin.quayside, 0o755);
  });
}

/** This only bundles it; `npm run lint` checks its types. */
function buildConsole() {
  const mark = 'dist/console-complete.tsbuildinfo';
  if (!existsSync('dist/console/index.html')) rmSync(mark, { force: true });
  buildIfStale(mark, filesIn([consoleFolder, 'sdk/protocol']), () => {
    run('Building the console.', process.execPath, ['node_modules/vite/bin/vite.js', 'build', consoleFolder]);
  });
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
checkNode();
if (!dependenciesAreCurrent()) {
  // The native modules ship prebuilt, and npm would run this very file as the script "prepare".
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  // Under `npm pack --dry-run` or `npm install --global`, npm hands those settings down.
  run('Installing dependencies.', 'npm', ['ci', ...flags, '--no-dry-run', '--no-global']);
}
buildGateway();
buildConsole();
