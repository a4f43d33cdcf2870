import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, jest, test } from '@jest/globals';
import { ifInstalled } from '../support/installed.js';
import { freshEnvironment, System } from '../support/system.js';
import { blocksByPage, root } from './blocks.js';
import { Page, type Walks } from './page.js';
import { basics } from './pages/basics.js';
import { contents } from './pages/contents.js';
import { extensions } from './pages/extensions.js';
import { operating } from './pages/operating.js';
import { patterns } from './pages/patterns.js';
import { soap } from './pages/soap.js';
import { transactions } from './pages/transactions.js';
import { runProgram } from './running.js';

jest.setTimeout(120_000);

const walks: Walks = {
  ...basics,
  ...contents,
  ...extensions,
  ...operating,
  ...patterns,
  ...soap,
  ...transactions,
};
const system = new System();
const project = mkdtempSync(join(tmpdir(), 'quayside-docs-'));
let page: Page | undefined;

// The examples run in a project that has Quayside installed.
beforeAll(async () => {
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(root, join(project, 'node_modules/quayside'));
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  const environment = {
    ...(await freshEnvironment()),
    QUAYSIDE_EXTENSIONS: join(root, 'examples/extension/daily-limit.js'),
  };
  await system.start(environment);
});

afterEach(async () => {
  process.chdir(root);
  await page?.close();
  page = undefined;
});

afterAll(async () => {
  await system.stop();
  rmSync(project, { recursive: true });
});

test('every page with a code block has a walk, and no other has', () => {
  expect(Object.keys(walks).sort()).toEqual([...blocksByPage.keys()].sort());
});

async function walk(file: string) {
  process.chdir(mkdtempSync(join(project, 'page-')));
  page = new Page(system, blocksByPage.get(file)!);
  await walks[file](page);
  expect(page.unread.map(({ place }) => `${place} is neither run nor skipped with a reason`)).toEqual([]);
}

const needsJq = (file: string) => blocksByPage.get(file)?.some(({ code }) => code.includes('| jq '));

ifInstalled('curl')('the examples work as written', () => {
  test.each(Object.keys(walks).filter((file) => !needsJq(file)))('in %s', walk);

  ifInstalled('jq')('with jq', () => {
    test.each(Object.keys(walks).filter(needsJq))('in %s', walk);
  });
});

test('the TypeScript examples compile under strict', async () => {
  const examples = [...blocksByPage.values()].flat().filter(({ language }) => language === 'ts');
  const files = examples.map(({ place, code }) => {
    const file = join(project, `${place.replaceAll('/', '-')}.ts`);
    writeFileSync(file, `${code}export {};\n`);
    return file;
  });
  const paths = {
    'quayside-sdk': [`${root}/dist/sdk/index.d.ts`],
    '*': [`${root}/node_modules/@types/*`, `${root}/node_modules/*`],
  };
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: 'preserve',
    lib: ['es2023'],
    paths,
  };
  files.push(join(root, 'tests/docs/given.d.ts'));
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  expect(await runProgram(join(root, 'node_modules/.bin/tsc'), ['--project', project], {})).toBe('');
});
