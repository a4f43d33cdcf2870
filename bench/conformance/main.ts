import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { startServers } from '../../cli/launcher/index.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { install, type Installation } from '../installation.js';
import { findSequenceSchema, readCases, type Result, runCases, runEmitted } from './cases.js';

function refuse(cause: string): never {
  console.error(`${cause}\nUsage: npm run conformance -- DIR, where DIR holds cases.json`);
  process.exit(2);
}

// npm runs a script in the package's folder, and leaves the caller's in INIT_CWD.
const corpus = resolve(process.env.INIT_CWD ?? '', process.argv[2] ?? refuse('No folder is given.'));
const cases = await readCases(corpus).catch((error: unknown) => refuse(messageOf(error)));

async function report(results: AsyncIterable<Result>, summary: string): Promise<void> {
  let right = 0;
  let count = 0;
  for await (const { document, isRight, verdict } of results) {
    // A verdict quotes the document, which must not steer the terminal.
    const line = `${isRight ? 'ok   ' : 'WRONG'} ${document}: ${verdict}`.replaceAll(/\p{Cc}/gu, ' ');
    console.log(isRight ? line.slice(0, 200) : line);
    right += Number(isRight);
    count++;
  }
  console.log(`\n${right} of ${count} ${summary}.\n`);
  if (right < count) process.exitCode = 1;
}

async function run(installation: Installation): Promise<void> {
  await report(runCases(installation.admin, corpus, cases), 'cases got the listed verdict');
  const schema = await findSequenceSchema(corpus, cases);
  if (schema)
    await report(runEmitted(installation, corpus, schema), 'envelopes that the gateway wrote are valid');
}

const directory = await mkdtemp(join(tmpdir(), 'quayside-conformance-'));
const servers = await startServers({ directory, report: console.error });
try {
  const installation = await install(servers, directory);
  await run(installation).finally(() => installation.stop());
} finally {
  await servers.stop();
  await rm(directory, { recursive: true, force: true });
}
