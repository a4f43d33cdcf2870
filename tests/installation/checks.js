import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const program = readFileSync(new URL('program.ts', import.meta.url), 'utf8');
const serverPackages = ['amqplib', 'express', 'pg', 'typeorm', 'saxon-js', 'winston', 'quayside'];

/** Starts `quayside dev` by the given command, and lends the gateway until `use` is done. */
export async function withGateway(shell, command, use) {
  const job = shell.start(`exec ${command} --port 0`);
  const output = await job.printed('Press Ctrl-C to stop.');
  const url = /running at (\S+)/.exec(output)[1];
  await checkConsole(url);
  await use({ url, password: /Password +(\S+)/.exec(output)[1], output });
  assert.match(await job.interrupt(), /Stopping\./);
}

async function checkConsole(url) {
  const page = await (await fetch(url)).text();
  const script = /<script[^>]* src="([^"]+)"/.exec(page)?.[1];
  assert.ok(script, `The console is not at ${url}: ${page}`);
  assert.match((await fetch(new URL(script, url))).headers.get('content-type'), /javascript/);
}

/** Follows the two commands that `quayside dev` prints. */
export async function checkFirstMessage(shell, { output }) {
  const [send, receive] = output.match(/curl .*/g);
  await shell.run(send);
  assert.match(await shell.run(receive), /Hello from Quayside/);
}

export async function install(shell, source) {
  writeFileSync(join(shell.folder, 'package.json'), '{ "private": true }\n');
  await shell.run(`npm install ${source}`);
}

/** Makes program.mjs, which imports the SDK, and program.cjs, which requires it. */
export async function compileProgram(shell, compiler, sdkName = 'quayside/sdk') {
  const files = ['program.mts', 'program.cts'];
  for (const file of files)
    writeFileSync(join(shell.folder, file), program.replaceAll('quayside/sdk', sdkName));
  await shell.run(
    `${compiler} --strict --module nodenext --target es2023 --lib es2023 --types node ${files.join(' ')}`,
  );
}

export async function checkProgram(shell, file, { url, password }) {
  assert.match(await shell.run(`node ${file} ${url}`, { PASSWORD: password }), /<greeting>Hello, Mérida</);
}

export function checkNoServerPackages(shell) {
  const present = serverPackages.filter((name) => existsSync(join(shell.folder, 'node_modules', name)));
  assert.deepEqual(present, []);
}
