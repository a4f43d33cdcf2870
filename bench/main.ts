import { mkdtemp, rm } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type Servers, startServers } from '../cli/launcher/index.js';
import { compareAttachments } from './attachments.js';
import { compareDoors, compareHttp } from './doors/compare.js';
import { compareExtensions } from './extensions/compare.js';
import { install, type Installation } from './installation.js';
import { measureLists } from './lists/index.js';
import { compareOutbox } from './outbox.js';
import { compareApart, comparePeers, compareShapes, measureHalfLoad } from './peers/compare.js';
import { compareRoundTrips } from './round-trips.js';
import { compareRouting } from './router.js';
import { measureScale } from './scale.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
    corpus: { type: 'string' },
  },
});

function suitesOn(
  servers: Servers,
  installation: Installation,
  scratch: string,
): Record<string, () => Promise<void>> {
  const rounds = Number(values.rounds);
  // npm runs a script in the package's folder, and leaves the caller's in INIT_CWD.
  const corpus = values.corpus && resolve(process.env.INIT_CWD ?? '', values.corpus);
  const options = { rounds, only: values.only, corpus, scratch };
  return {
    peers: () => comparePeers(servers, installation, options),
    apart: () => compareApart(servers, installation, options),
    shapes: () => compareShapes(servers, installation, options),
    'half-load': () => measureHalfLoad(installation, options),
    http: () => compareHttp(installation, options),
    doors: () => compareDoors(installation, options),
    attachments: () => compareAttachments(installation, servers.databaseUrl, rounds),
    outbox: () => compareOutbox(servers, installation, options),
    'round-trips': () => compareRoundTrips(installation, servers.amqpUrl, options),
    router: () => compareRouting(installation, rounds),
    extensions: () => compareExtensions(installation, options),
    lists: () => measureLists(installation, servers, options),
    scale: () => measureScale(installation, rounds),
  };
}

const directory = await mkdtemp(join(tmpdir(), 'quayside-bench-'));
const servers = await startServers({ directory, report: console.error });
try {
  console.log(`${cpus().length} × ${cpus()[0]?.model ?? 'CPU'}, Node ${process.versions.node}`);
  const installation = await install(servers, directory);
  const suites = suitesOn(servers, installation, directory);
  try {
    for (const name of positionals.length > 0 ? positionals : ['peers']) {
      const suite = suites[name];
      if (!suite) throw new Error(`There is no suite ${name}, only ${Object.keys(suites).join(', ')}`);
      console.log(`\n## ${name}\n`);
      await suite();
    }
  } finally {
    await installation.stop();
  }
} finally {
  await servers.stop();
  await rm(directory, { recursive: true, force: true });
}
