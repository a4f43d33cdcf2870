import { type Servers, startNats } from '../../cli/launcher/index.js';
import { KiB, MiB } from '../../sdk/protocol/limits.js';
import { compare, printTable, type Row, type Selection } from '../comparison.js';
import type { Installation } from '../installation.js';
import { isOrdinary, readInvoices } from '../invoices.js';
import { quayside } from '../quayside.js';
import type { Workload } from '../workload.js';
import { direct } from './direct.js';
import { jetstream } from './jetstream.js';
import { relay } from './relay.js';

const stream = { bodyBytes: KiB, subscribers: 1, inFlight: 2000 };

function row(title: string, differences: Partial<Workload> = {}): Row {
  return { title, workload: { ...stream, ...differences } };
}

const streams = [row('1 KiB, 1 subscriber'), row('1 KiB, 10 subscribers', { subscribers: 10 })];

export async function comparePeers(
  { amqpUrl }: Servers,
  installation: Installation,
  options: Selection & { scratch: string; corpus?: string },
): Promise<void> {
  const rows = [
    ...streams,
    row('64 KiB, 1 subscriber', { bodyBytes: 64 * KiB, inFlight: 100 }),
    row('1 KiB, one at a time', { inFlight: 1 }),
  ];
  if (options.corpus) {
    const specimens = (await readInvoices(options.corpus))
      .filter(isOrdinary)
      .map((body) => ({ body, expected: body }));
    rows.push(row('invoices, 10 subscribers', { subscribers: 10, specimens }));
  }
  const nats = await startNats({ directory: options.scratch, report: console.error });
  try {
    const contenders = [quayside(installation), direct(amqpUrl), relay(amqpUrl), jetstream(nats)];
    await printTable('work', contenders, rows, options);
  } finally {
    await nats.stop();
  }
}

/** Many senders, many channels, and the extremes of size and audience. */
export async function compareShapes(
  { amqpUrl }: Servers,
  installation: Installation,
  selection: Selection,
): Promise<void> {
  await installation.admin.policy.update({ quotas: { channels: 200 } });
  const rows = [
    row('1 KiB, 200 senders with one in flight each', {
      inFlight: 200,
      strands: { kind: 'senders', count: 200 },
    }),
    row('1 KiB, over 200 channels', { strands: { kind: 'channels', count: 200 } }),
    row('1 KiB, 100 subscribers', { subscribers: 100, inFlight: 500 }),
    row('100 B, 1 subscriber', { bodyBytes: 100 }),
    row('1 MiB, 1 subscriber', { bodyBytes: MiB, inFlight: 8 }),
    row('8 MiB, 1 subscriber', { bodyBytes: 8 * MiB, inFlight: 4 }),
  ];
  await printTable('work', [quayside(installation), relay(amqpUrl)], rows, selection);
}

/** With the subscribers on a second gateway, every parcel goes through their queues. */
export async function compareApart(
  { amqpUrl }: Servers,
  installation: Installation,
  selection: Selection,
): Promise<void> {
  const readersAt = await installation.addGateway();
  try {
    await printTable('work', [quayside(installation, { readersAt }), direct(amqpUrl)], streams, selection);
  } finally {
    await readersAt.stop();
  }
}

/** Sends by the clock, at half the rate that the same run has just reached. */
export async function measureHalfLoad(installation: Installation, { rounds }: Selection): Promise<void> {
  const contenders = [quayside(installation)];
  const [full] = await compare(contenders, row('full'), rounds);
  const perSecond = Math.round((full?.messagesPerSecond ?? 0) / 2);
  const [half] = await compare(contenders, row('half', { perSecond, inFlight: 20_000 }), rounds);
  const [median, slow] = [half?.medianLatencyMs, half?.slowLatencyMs].map((ms) => ms?.toFixed(1));
  console.log(`At ${perSecond.toLocaleString('en')}/s: median ${median ?? ''} ms, p99 ${slow ?? ''} ms.`);
}
