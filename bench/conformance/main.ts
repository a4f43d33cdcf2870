import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { startServers } from '../../cli/launcher/index.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { install, type Installation } from '../installation.js';
import { readCases, runCases } from './cases.js';

function refuse(cause: string): never {
  console.error(`${cause}\nUsage: npm run conformance -- DIR, where DIR holds cases.json`);
  process.exit(2);
}

// npm runs a script in the package's folder, and leaves the caller's in INIT_CWD.
const corpus = resolve(process.env.INIT_CWD ?? '', process.argv[2] ?? refuse('No folder is given.'));
const cases = await readCases(corpus).catch((error: unknown) => refuse(messageOf(error)));

async function report({ admin }: Installation): Promise<void> {
  let right = 0;
  for await (const { document, isRight, verdict } of runCases(admin, corpus, cases)) {
    // A verdict quotes the document, which must not steer the terminal.
    const line = `${isRight ? 'ok   ' : 'WRONG'} ${document}: ${verdict}`.replaceAll(/\p{Cc}/gu, ' ');
    console.log(isRight ? line.slice(0, 200) : line);
    right += Number(isRight);
  }
  console.log(`\n${right} of ${cases.length} cases got the listed verdict.`);
  process.exitCode = right === cases.length ? 0 : 1;
}

const directory = await mkdtemp(join(tmpdir(), 'quayside-conformance-'));
const servers = await startServers({ directory, report: console.error });
try {
  const installation = await install(servers, directory);
  await report(installation).finally(() => installation.stop());
} finally {
  await servers.stop();
  await rm(directory, { recursive: true, force: true });
}
