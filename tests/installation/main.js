// Installs the last commit in each way that docs/install.md describes, as an ordinary user, and uses the result.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  checkFirstMessage,
  checkNoServerPackages,
  checkProgram,
  compileProgram,
  install,
  withGateway,
} from './checks.js';
import { User } from './user.js';

const oldestNode = 20;
const currentLts = 26;
const timeLimitMs = 15 * 60_000;

// Read first, since the ordinary user may have no way into this checkout.
const history = execFileSync('git', ['bundle', 'create', '--quiet', '-', 'HEAD'], { maxBuffer: Infinity });
const user = new User();
const repository = user.shell('repository');
const compiler = join(user.home, 'clone/node_modules/.bin/tsc');

function passed(what) {
  console.log(`${process.uptime().toFixed().padStart(4)} s  ${what}`);
}

async function findNode(major) {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  const shell = user.shell(`node-${major}`);
  await shell.run(
    `micromamba create --yes --prefix ./conda --override-channels --channel conda-forge nodejs=${major}`,
  );
  const node = join(shell.folder, 'conda/bin/node');
  passed(`Node.js ${(await shell.run(`${node} --version`)).trim()} is installed`);
  return node;
}

/** Leaves RabbitMQ in the user's cache, and the build in the clone. */
async function tryStart(clone) {
  await clone.run(`git clone ${repository.folder} .`);
  await withGateway(clone, 'npm start --', async (gateway) => {
    await checkFirstMessage(clone, gateway);
    if (process.env.CI) assert.match(gateway.output, /Installing RabbitMQ/);
    const rabbitmq = gateway.output.includes('Installing RabbitMQ') ? 'installs' : 'NOT TRIED: installing';
    passed(`npm start works in a fresh clone (${rabbitmq} RabbitMQ)`);
  });
}

async function tryTest(clone) {
  assert.match(await clone.run('npm test -- tests/sdk/iterators'), /Tests: +\d+ passed/);
  passed('npm test works in the clone');
}

async function installPackage(shell, source, sdkName) {
  await install(shell, source);
  await compileProgram(shell, compiler, sdkName);
}

async function tryPackages(clone, nodes) {
  const [whole, sdk] = ['from-pack', 'sdk'].map((name) => user.shell(name, nodes[0]));
  await clone.run('npm pack && npm run pack:sdk');
  await installPackage(whole, `${clone.folder}/quayside-[0-9]*.tgz`);
  await installPackage(sdk, `${clone.folder}/quayside-sdk-*.tgz`, 'quayside-sdk');
  checkNoServerPackages(sdk);
  await withGateway(whole, 'npx quayside dev', async (gateway) => {
    await checkProgram(whole, 'program.mjs', gateway);
    passed(`The packed gateway works on Node.js ${oldestNode}`);
    for (const node of nodes) {
      for (const file of ['program.mjs', 'program.cjs'])
        await checkProgram(user.shell('sdk', node), file, gateway);
    }
    passed(`The SDK's package works by import and by require on Node.js ${oldestNode} and ${currentLts}`);
  });
}

async function tryGitInstallation(shell) {
  await compileProgram(shell, compiler);
  await withGateway(shell, 'npx quayside dev', (gateway) => checkProgram(shell, 'program.mjs', gateway));
  passed(`The gateway from a git URL works on Node.js ${currentLts}`);
}

/** Two things at a time, since each keeps a core busy. */
async function tryAll() {
  writeFileSync(join(user.home, 'history.bundle'), history);
  await repository.run('git init --initial-branch main && git pull ../history.bundle HEAD');
  const oldest = await findNode(oldestNode);
  const clone = user.shell('clone', oldest);
  const started = tryStart(clone);
  const lts = findNode(currentLts);
  await Promise.all([
    started.then(async () => tryPackages(clone, [oldest, await lts])),
    lts.then(async (node) => {
      const shell = user.shell('from-git', node);
      await install(shell, `git+file://${repository.folder}`);
      passed('The gateway installs from a git URL');
      await started;
      await tryGitInstallation(shell);
      await tryTest(clone);
    }),
  ]);
}

async function failOn(emitter, event, reason) {
  await once(emitter, event);
  throw new Error(reason);
}

const deadline = AbortSignal.timeout(timeLimitMs);
try {
  await Promise.race([
    tryAll(),
    failOn(deadline, 'abort', 'Out of time.'),
    ...['SIGINT', 'SIGTERM'].map((signal) => failOn(process, signal, 'Interrupted.')),
  ]);
} finally {
  await user.leave();
}
