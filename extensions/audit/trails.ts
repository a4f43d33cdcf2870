import { type Database, onlyRow, type Sql } from '../../platform/database.js';
import { genesis, nextHash, Signer } from '../../platform/hash-chain.js';
import type { AuditKeys, LegalHold } from '../../sdk/protocol/api/audit.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Host } from '../built-in.js';
import { type Event, type Intervention, trailName } from './events.js';
import type { Checkpoint } from './format.js';
import { termsOf } from './terms.js';

/** The end of a trail. */
export interface Head {
  id: number;
  position: number;
  hash: string;
  at: Date;
  /** Retention has dealt with the records up to here. */
  agedThrough: number;
  hold: LegalHold | null;
}

interface Arrival {
  id?: number;
  at: Date;
  event: Event;
}

const isClosed = '(open_until IS NULL OR open_until < now())';

/** Chains events, and signs a checkpoint in the same transaction, so that no record is ever without one. */
export class Trails {
  readonly database: Database;
  readonly signer: Signer;

  constructor({ database, secretKey }: Pick<Host, 'database' | 'secretKey'>) {
    this.database = database;
    this.signer = new Signer(secretKey, 'quayside audit checkpoints');
  }

  async catchUpAll(signal: AbortSignal): Promise<void> {
    const waiting = await this.database.query<{ id: number }>(
      'SELECT DISTINCT trail_id AS id FROM audit_inbox',
    );
    for (const { id } of waiting) await this.catchUp(id, signal);
  }

  /** Chains every event that was committed before the call. */
  async catchUp(trailId: number, signal?: AbortSignal): Promise<void> {
    const [newest] = await this.database.query<{ id: number }>(
      `SELECT id FROM audit_inbox WHERE trail_id = $1 AND ${isClosed} ORDER BY id DESC LIMIT 1`,
      [trailId],
    );
    for (let through = 0; newest && through < newest.id && !signal?.aborted;) {
      through = await this.database.transaction(async (sql) => {
        const head = await lock(sql, trailId);
        const arrivals = await takeOldest(sql, trailId);
        await this.append(sql, head, arrivals);
        return arrivals.at(-1)?.id ?? Infinity;
      });
    }
  }

  /** Changes a trail under its lock. What the change returns becomes its next record, or the change is undone. */
  async intervene(
    trailId: number,
    change: (sql: Sql, head: Head) => Promise<Intervention | undefined>,
  ): Promise<void> {
    await this.catchUp(trailId);
    await this.database.transaction(async (sql) => {
      const head = await lock(sql, trailId);
      const event = await change(sql, head);
      if (event) await this.append(sql, head, [{ at: new Date(), event }]);
    });
  }

  async keys(): Promise<AuditKeys> {
    const current = this.signer.publicKey;
    const earlier = await this.database.query<{ key: string }>(
      'SELECT public_key AS key FROM audit_keys WHERE public_key <> $1 ORDER BY first_used_at',
      [current],
    );
    return { current, earlier: earlier.map(({ key }) => key) };
  }

  private async append(sql: Sql, head: Head, arrivals: Arrival[]): Promise<void> {
    if (arrivals.length === 0) return;
    let { position, hash, at } = head;
    const rows = arrivals.map(({ id, event, ...arrival }) => {
      // Times never go back within a trail, so that a period is a range of positions.
      if (arrival.at > at) at = arrival.at;
      const record = JSON.stringify({ position: ++position, at, ...event });
      hash = nextHash(hash, record);
      return { position, at, id, record, hash, terms: [...termsOf(event)] };
    });
    const checkpoint = this.signer.sign<Checkpoint>({
      kind: 'checkpoint',
      trail: trailName(head.id),
      first: head.position + 1,
      last: position,
      hash,
      at: new Date().toISOString(),
    });
    await sql.query(
      `WITH given AS (
         SELECT * FROM json_to_recordset($2)
           AS given (position bigint, at timestamptz, id bigint, record text, hash text, terms text[])),
       records AS (
         INSERT INTO audit_records
         SELECT $1, position, at, id, record, hash, CASE WHEN position = $3 THEN $6 END FROM given),
       terms AS (INSERT INTO audit_terms SELECT $1, unnest(terms), position FROM given),
       key AS (INSERT INTO audit_keys VALUES ($7) ON CONFLICT DO NOTHING)
       UPDATE audit_trails SET last_position = $3, last_hash = $4, last_at = $5 WHERE id = $1`,
      [head.id, JSON.stringify(rows), position, hash, at, JSON.stringify(checkpoint), checkpoint.key],
    );
  }
}

async function lock(sql: Sql, trailId: number): Promise<Head> {
  const rows = await sql.query<Head>(
    `INSERT INTO audit_trails (id, last_hash) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET id = $1
     RETURNING id, last_position AS position, last_hash AS hash, last_at AS at, aged_through AS "agedThrough", hold`,
    [trailId, genesis],
  );
  return onlyRow(rows);
}

/** Events leave the inbox, rather than being read past a cursor, which would miss one that commits late. */
async function takeOldest(sql: Sql, trailId: number): Promise<Arrival[]> {
  const rows = await sql.query<{ id: number; at: Date; event: string }>(
    `WITH taken AS (
       DELETE FROM audit_inbox WHERE trail_id = $1 AND id = ANY (ARRAY(
         SELECT id FROM (
           SELECT id, sum(octet_length(event)) OVER (ORDER BY id) - octet_length(event) AS before
           FROM audit_inbox WHERE trail_id = $1 AND ${isClosed} ORDER BY id LIMIT 1000) AS oldest
         WHERE before < ${MiB}))
       RETURNING id, at, event)
     SELECT * FROM taken ORDER BY id`,
    [trailId],
  );
  return rows.map((row) => ({ ...row, event: JSON.parse(row.event) as Event }));
}
