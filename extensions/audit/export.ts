import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Response } from 'express';
import { genesis } from '../../platform/hash-chain.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { invalid, unavailable } from '../../sdk/protocol/errors.js';
import { runOf, trailName } from './events.js';
import { type ExportedBody, format, type Opening, type RecordLine, type Seal } from './format.js';
import { type Slot, slotsOf } from './manifest.js';
import { presentSlot } from './search.js';
import { loadRecords, type StoredRecord, type Viewer } from './stored.js';
import type { Trails } from './trails.js';

export interface Wish {
  trailId: number;
  channel: string | null;
  from?: number;
  viewer?: Viewer;
}

/** Streams a trail as far as it goes now, a few megabytes at a time. One that breaks off lacks its seal. */
export async function sendExport(trails: Trails, wish: Wish, response: Response): Promise<void> {
  const { trailId, channel, from: first = 1 } = wish;
  await trails.catchUp(trailId);
  const [head] = await trails.database.query<{ last: number; previous: string | null }>(
    `SELECT last_position AS last, (SELECT hash FROM audit_records WHERE trail_id = $1 AND position = $2) AS previous
     FROM audit_trails WHERE id = $1`,
    [trailId, first - 1],
  );
  const last = head?.last ?? 0;
  if (first > last + 1)
    throw invalid('from', `must be at most ${last + 1}, since the trail has ${last} records`);
  const opening = { trail: trailName(trailId), channel, first, previous: head?.previous ?? genesis };
  response.attachment(`audit-${opening.trail}.jsonl`).type('application/x-ndjson');
  const text = Readable.from(write(trails, wish, opening, last), { objectMode: false });
  await pipeline(text, response).catch((error: unknown) => {
    throw unavailable('The export broke off', error);
  });
}

async function* write(trails: Trails, wish: Wish, opening: Opening, last: number): AsyncGenerator<Buffer> {
  const lines = createHash('sha256');
  const hashed = (texts: string[]): Buffer => {
    const bytes = Buffer.from(`${texts.join('\n')}\n`);
    lines.update(bytes);
    return bytes;
  };
  yield hashed([JSON.stringify({ ...format, ...opening })]);

  let reached = { position: opening.first - 1, hash: opening.previous };
  while (reached.position < last) {
    const records = await loadRecords(trails.database, { ...wish, positions: [reached.position + 1, last] });
    const end = records.at(-1);
    // The seal still names the trail's last position, so records that have gone from the database are missed.
    if (!end) break;
    reached = end;
    // A body may have been erased since the export began. It then goes on as far as the record that says so.
    last = Math.max(last, ...records.map(({ contents }) => contents?.lastErasure ?? 0));
    yield hashed(
      records.flatMap((stored) => [JSON.stringify(lineOf(stored)), stored.checkpoint ?? []].flat()),
    );
  }

  const { trail, first } = opening;
  const at = new Date().toISOString();
  const seal: Seal = { kind: 'seal', trail, first, last, hash: reached.hash, at, lines: lines.digest('hex') };
  yield Buffer.from(`${JSON.stringify(trails.signer.sign(seal))}\n`);
}

function lineOf({ record, hash, contents }: StoredRecord): RecordLine {
  if (record.kind !== 'verdict') return { record, hash };
  const run = runOf(record);
  const messages = slotsOf(record, contents).map(({ received, changed }, index) => ({
    id: messageId(run, index),
    received: received && bodyOf(received, contents?.bodies),
    changed: changed && bodyOf(changed, contents?.bodies),
  }));
  return { record, hash, reason: contents?.reason ?? undefined, messages };
}

function bodyOf(slot: Slot, bodies: Buffer | null | undefined): ExportedBody {
  const body = presentSlot(slot);
  if (slot.state !== 'kept') return body;
  if (!bodies) return { ...body, state: 'withheld' };
  return { ...body, base64: bodies.toString('base64', slot.offset, slot.offset + slot.size) };
}
