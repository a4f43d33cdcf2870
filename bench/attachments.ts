import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import pg from 'pg';
import { MiB } from '../sdk/protocol/limits.js';
import { median } from './comparison.js';
import type { Installation } from './installation.js';
import { newMember } from './quayside.js';

const sizesInMiB = [8, 256];

/** Takes bytes, and returns how to get them back. */
type Store = (chunks: Buffer[]) => Promise<() => Promise<AsyncIterable<Buffer>>>;

/** Sets attachments beside the same bytes streamed into a plain table, with no checksum and one commit. */
export async function compareAttachments(
  installation: Installation,
  databaseUrl: string,
  rounds: number,
): Promise<void> {
  const [sender, recipient] = [await newMember(installation), await newMember(installation)];
  const attach: Store = async (chunks) => {
    const attachments = [{ name: 'scan', data: Readable.from(chunks) }];
    const { id } = await sender.send({ member: recipient.member }, 'a scan', { attachments });
    return () => recipient.attachments.open(id, 0);
  };
  const client = new pg.Client(databaseUrl);
  await client.connect();
  await client.query(`CREATE TABLE bench_chunks (place serial PRIMARY KEY, bytes bytea);
    ALTER TABLE bench_chunks ALTER bytes SET STORAGE EXTERNAL`);

  console.log('| attachment | Quayside | PostgreSQL directly |\n| --- | --- | --- |');
  for (const size of sizesInMiB) {
    const chunks = Array.from({ length: size }, () => randomBytes(MiB));
    const runs: { ours: Rates; direct: Rates }[] = [];
    for (let round = 0; round <= rounds; round++)
      runs.push({ ours: await pass(attach, chunks), direct: await pass(inTable(client), chunks) });
    for (const way of ['in', 'out'] as const) {
      // The first round warms up.
      const ours = median(runs.slice(1).map((run) => run.ours[way]));
      const direct = median(runs.slice(1).map((run) => run.direct[way]));
      const ratio = (ours / direct).toFixed(2);
      console.log(
        `| ${size} MiB ${way} | ${ours.toFixed(0)} MiB/s | ${direct.toFixed(0)} MiB/s (${ratio}×) |`,
      );
    }
  }
  await Promise.all([sender.close(), recipient.close(), client.end()]);
}

function inTable(client: pg.Client): Store {
  return async (chunks) => {
    await client.query('TRUNCATE bench_chunks RESTART IDENTITY; BEGIN');
    for (const chunk of chunks) await client.query('INSERT INTO bench_chunks (bytes) VALUES ($1)', [chunk]);
    await client.query('COMMIT');
    async function* read(): AsyncGenerator<Buffer> {
      for (let place = 1; place <= chunks.length; place++) {
        const { rows } = await client.query<{ bytes: Buffer }>(
          'SELECT bytes FROM bench_chunks WHERE place = $1',
          [place],
        );
        yield* rows.map(({ bytes }) => bytes);
      }
    }
    return () => Promise.resolve(read());
  };
}

/** In MiB a second. */
type Rates = Record<'in' | 'out', number>;

async function pass(store: Store, chunks: Buffer[]): Promise<Rates> {
  const start = performance.now();
  const open = await store(chunks);
  const stored = performance.now();
  const pieces: Buffer[] = [];
  for await (const piece of await open()) pieces.push(piece);
  const end = performance.now();
  if (!Buffer.concat(pieces).equals(Buffer.concat(chunks))) throw new Error('The bytes changed on their way');
  return { in: (1000 * chunks.length) / (stored - start), out: (1000 * chunks.length) / (end - stored) };
}
