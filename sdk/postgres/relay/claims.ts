import { randomUUID } from 'node:crypto';
import { KiB, limits, MiB } from '../../protocol/limits.js';
import { type Client, rowsOf } from '../database.js';
import { rememberedDays } from '../remembered.js';
import { described, type Row } from './rows.js';
import type { SetAside } from './set-aside.js';

const largestClaim = { rows: 4096, bytes: 4 * MiB };
/** A larger row is not even read. */
const largestRowBytes = limits.bodyBytes + 128 * KiB;

/** Rows of one channel that are numbered for good; see schema/claim-tables.ts. */
export interface Claim {
  stream: string;
  channel: string;
  isKeyed: boolean;
  origin: 'own' | 'inherited' | 'doubtful';
  /** From this time on, by `Date.now()`, the gateway may no longer know a resend for one. */
  lapsesAt: number;
  rows: Row[];
}

/** What has become of a claim's rows. Those that it does not name are published. */
export interface Settlement {
  undecided: string[];
  setAside: SetAside[];
}

/** One relay's calls on the application's database. */
export class Claims {
  private readonly relay = randomUUID();

  constructor(private readonly database: Client) {}

  /** One index probe for each channel, however many rows it has. */
  async channelsWithWork(): Promise<string[]> {
    const rows = await rowsOf<{ channel: string }>(
      this.database,
      `WITH RECURSIVE waiting AS (
         (SELECT channel FROM quayside_app.outbox_line ORDER BY channel LIMIT 1)
         UNION ALL
         SELECT (SELECT channel FROM quayside_app.outbox_line WHERE channel > waiting.channel ORDER BY channel LIMIT 1)
         FROM waiting WHERE channel IS NOT NULL)
       SELECT channel FROM waiting WHERE channel IS NOT NULL UNION SELECT channel FROM quayside_app.outbox_claims`,
    );
    return rows.map(({ channel }) => channel);
  }

  /** The claim that follows those begun; none if there are no rows, or if another relay is at work on the channel. */
  async take(channel: string, begun: Claim[], isKeyed: boolean): Promise<Claim | undefined> {
    const [taken] = await rowsOf<Pick<Claim, 'stream' | 'isKeyed' | 'origin'> & { secondsLeft: number }>(
      this.database,
      `SELECT stream, is_keyed AS "isKeyed", origin,
         date_part('epoch', exposed_since + interval '${rememberedDays} days' - now()) AS "secondsLeft"
       FROM quayside_app.take_claim($1, $2, $3, $4, ${largestClaim.rows}, ${largestClaim.bytes}, ${largestRowBytes})`,
      [channel, this.relay, begun.map(({ stream }) => stream), isKeyed],
    );
    if (!taken) return undefined;
    const lapsesAt = Date.now() + 1000 * taken.secondsLeft;
    return { ...taken, channel, lapsesAt, rows: await this.rowsIn(taken.stream) };
  }

  /** Returns the rows that this call has set aside, rather than another relay's. */
  async settle({ stream }: Claim, { undecided, setAside }: Settlement): Promise<SetAside[]> {
    const moved = await rowsOf<{ id: string }>(
      this.database,
      'SELECT id::text FROM quayside_app.settle_claim($1, $2, $3) AS id',
      [stream, undecided, JSON.stringify(setAside)],
    );
    const ids = new Set(moved.map(({ id }) => id));
    return setAside.filter(({ rowId }) => ids.has(rowId));
  }

  async doubt({ stream }: Claim): Promise<void> {
    await this.database.query('SELECT quayside_app.doubt_claim($1)', [stream]);
  }

  /** A row that is gone, whether settled or deleted by hand, leaves a gap in the numbers. */
  private async rowsIn(stream: string): Promise<Row[]> {
    const rows = await rowsOf<Row>(
      this.database,
      `SELECT claimed.id::text, place::integer - 1 AS number,
         CASE WHEN is_keyed OR claimed.id = ANY (witness_ids) THEN token END AS token,
         CASE WHEN fits THEN body END AS body,
         CASE WHEN fits THEN encode(body_bytes, 'hex') END AS hex,
         CASE WHEN fits AND num_nonnulls(${described}) > 0 THEN json_build_array(${described})::text END AS description
       FROM quayside_app.outbox_claims, unnest(ids) WITH ORDINALITY AS claimed (id, place),
         LATERAL (SELECT *, id <> ALL (oversized_ids) AS fits FROM quayside_app.outbox WHERE id = claimed.id OFFSET 0) AS stored
       WHERE stream = $1`,
      [stream],
    );
    return rows.sort((first, second) => first.number - second.number);
  }
}
