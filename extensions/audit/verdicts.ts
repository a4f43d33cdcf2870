import { hash } from 'node:crypto';
import type { Sql } from '../../platform/database.js';
import { packHeaders } from '../../sdk/protocol/parcel.js';
import { spareBuffers } from '../../sdk/protocol/spare-buffers.js';
import { toText } from '../../sdk/protocol/text.js';
import type { Enabled, Recorded } from '../built-in.js';
import { forms, type VerdictEvent } from './events.js';
import { manifestOf } from './manifest.js';
import { mayQuoteBody } from './reasons.js';
import { defaults, type Settings } from './settings.js';

const insertSql = `
  WITH run AS (
    SELECT nextval('audit_inbox_id_seq') AS id, * FROM json_to_recordset($2) AS run (event text, reason text,
      "manifestAt" integer, "manifestBytes" integer, "bodiesAt" integer, "bodiesBytes" integer)),
  inbox AS (INSERT INTO audit_inbox (trail_id, id, event) SELECT $1, id, event FROM run)
  INSERT INTO audit_contents (event_id, owner_id, manifest, bodies, reason)
  SELECT id, (SELECT owner_id FROM channels WHERE channels.id = $1),
    substring($3::bytea FROM "manifestAt" FOR "manifestBytes"), substring($3 FROM "bodiesAt" FOR "bodiesBytes"),
    reason
  FROM run WHERE "manifestAt" IS NOT NULL`;

/** All that audit does on the send path: a digest for each body, and one statement with a row for each run. */
export async function recordVerdicts(
  sql: Sql,
  verdicts: Recorded[],
  { channelId, settings: { keepBodies = defaults.keepBodies } }: Enabled<Settings>,
): Promise<void> {
  const pieces: Buffer[] = [];
  let length = 0;
  const add = (buffers: Buffer[]): [at: number, bytes: number] => {
    const start = length;
    pieces.push(...buffers);
    for (const buffer of buffers) length += buffer.length;
    return [start + 1, length - start];
  };

  const runs = verdicts.map((verdict) => {
    const given = forms.flatMap((form) => verdict[form] ?? []);
    // What an encrypted channel refuses is mostly plaintext, which its sender did not mean the gateway to keep.
    const isKept = keepBodies && !verdict.mayBePlaintext;
    const reason = keepBodies ? guardedReason(verdict) : undefined;
    if (given.length === 0 && reason === undefined) return { event: describe(verdict) };
    const manifest = Buffer.concat(given.map(manifestOf));
    const event = describe(verdict, {
      forms: forms.filter((form) => verdict[form]),
      manifest: hash('sha256', manifest),
      bodiesKept: isKept,
    });
    const [manifestAt, manifestBytes] = add([manifest]);
    const [bodiesAt, bodiesBytes] = isKept ? add(given.map(({ bodies }) => bodies)) : [];
    return { event, reason, manifestAt, manifestBytes, bodiesAt, bodiesBytes };
  });
  const bytes = spareBuffers.borrow(length);
  pieces.reduce((offset, piece) => offset + piece.copy(bytes, offset), 0);
  await sql.query(insertSql, [channelId, JSON.stringify(runs), bytes], 'audit');
  spareBuffers.giveBack(bytes);
}

function guardedReason({ by, reason }: Recorded): string | undefined {
  return reason && mayQuoteBody(by) ? toText(reason, reason.length) : undefined;
}

function describe(verdict: Recorded, contents?: VerdictEvent['contents']): string {
  const { status, sender, stream, number, sequence, by, headers } = verdict;
  const guarded = guardedReason(verdict);
  const event: VerdictEvent = {
    kind: 'verdict',
    status,
    by,
    moderator: verdict.moderator,
    reason: guarded === undefined ? verdict.reason : undefined,
    reasonSha256: guarded && hash('sha256', guarded),
    sender,
    sentAt: new Date(verdict.sentAt).toISOString(),
    stream,
    number,
    count: headers.length,
    sequence,
    redriven: verdict.redrivenTo === undefined ? undefined : true,
    headers: packHeaders(headers),
    contents,
  };
  return JSON.stringify(event);
}
