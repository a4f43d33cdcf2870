import { mkdtemp, rm } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type Servers, startNats, startServers } from '../cli/launcher/index.js';
import { KiB } from '../sdk/protocol/limits.js';
import { printTable, type Row } from './comparison.js';
import { compareExtensions } from './extensions/compare.js';
import { install, type Installation } from './installation.js';
import { compareOutbox } from './outbox.js';
import { direct } from './peers/direct.js';
import { jetstream } from './peers/jetstream.js';
import { relay } from './peers/relay.js';
import { quayside } from './quayside.js';
import { compareRoundTrips } from './round-trips.js';
import { compareRouting } from './router.js';
import { measureScale } from './scale.js';
import { measureSequences } from './sequences.js';
import { compareSoap } from './soap.js';

const rows: Row[] = [
  { title: '1 KiB, 1 subscriber', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 2000 } },
  { title: '1 KiB, 10 subscribers', workload: { bodyBytes: KiB, subscribers: 10, inFlight: 2000 } },
  { title: '64 KiB, 1 subscriber', workload: { bodyBytes: 64 * KiB, subscribers: 1, inFlight: 100 } },
  { title: '1 KiB, one at a time', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 1 } },
];

const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
    scale: { type: 'boolean' },
    'round-trips': { type: 'boolean' },
    soap: { type: 'boolean' },
    wsrm: { type: 'boolean' },
    outbox: { type: 'boolean' },
    router: { type: 'boolean' },
    extensions: { type: 'boolean' },
    corpus: { type: 'string' },
  },
});
const rounds = Number(options.rounds);

async function comparePeers(servers: Servers, installation: Installation, directory: string): Promise<void> {
  const nats = await startNats({ directory, report: console.error });
  try {
    const contenders = [
      quayside(installation),
      direct(servers.amqpUrl),
      relay(servers.amqpUrl),
      jetstream(nats),
    ];
    await printTable('work', contenders, rows, { rounds, only: options.only });
  } finally {
    await nats.stop();
  }
}

function measureAsAsked(servers: Servers, installation: Installation, scratch: string): Promise<void> {
  if (options.scale) return measureScale(installation, rounds);
  if (options['round-trips'])
    return compareRoundTrips(installation, servers.amqpUrl, { rounds, only: options.only });
  if (options.soap) return compareSoap(installation, { rounds, only: options.only });
  if (options.wsrm) return measureSequences(installation, rounds);
  if (options.outbox) return compareOutbox(servers, installation, { rounds, scratch });
  if (options.router) return compareRouting(installation, rounds);
  if (!options.extensions) return comparePeers(servers, installation, scratch);
  // npm runs a script in the package's folder, and leaves the caller's in INIT_CWD.
  const corpus = options.corpus && resolve(process.env.INIT_CWD ?? '', options.corpus);
  return compareExtensions(installation, { rounds, only: options.only, corpus, scratch });
}

const directory = await mkdtemp(join(tmpdir(), 'quayside-bench-'));
const servers = await startServers({ directory, report: console.error });
try {
  console.log(`${cpus().length} × ${cpus()[0]?.model ?? 'CPU'}, Node ${process.versions.node}`);
  const installation = await install(servers, directory);
  await measureAsAsked(servers, installation, directory).finally(() => installation.stop());
} finally {
  await servers.stop();
  await rm(directory, { recursive: true, force: true });
}
