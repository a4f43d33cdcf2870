import { asIfOneSql, type Sql } from '../../platform/database.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import type { Lease } from '../cluster/lease.js';
import { entryValues, insertEntriesSql } from '../journal/entry.js';
import { keyHashOf } from '../journal/identity.js';
import type { NewKey } from './judge.js';
import type { ChannelPlan } from './plan.js';

/** One round of one lane. */
export interface JournalWrite {
  lease: Lease;
  plans: ChannelPlan[];
  keys: NewKey[];
  heads: { channelId: number; last: number; confirmed: number }[];
}

/** With this many statements under way, further lanes share one. */
const mostAlone = 2;
/** One channel's lock must not hold up the others in a shared statement. */
const sharedLockWait = '50ms';
/** SQLSTATEs after which nothing was committed: a lost lease or version, a lock, or faulty data. */
const refusals = /^(QL|55P03|40P01|2[123])/;

// PostgreSQL runs the closing SELECT first, so the locks are held before anything is written.
const journalSql = `
  WITH entries AS (${insertEntriesSql}),
  moved AS (
    SELECT * FROM unnest($3::integer[], $4::bigint[], $5::bigint[]) AS head (id, last, confirmed)
    WHERE ${asIfOneSql('id')}),
  heads AS (
    UPDATE channel_heads SET last_sequence = moved.last, confirmed_through = moved.confirmed
    FROM moved WHERE channel_id = moved.id),
  keys AS (
    INSERT INTO idempotency_keys (key_hash, message_id, stream, number)
    SELECT * FROM json_to_recordset($6) AS key (hash text, id text, stream text, number bigint)
    ON CONFLICT (key_hash, message_id)
    DO UPDATE SET stream = excluded.stream, number = excluded.number, created_at = now())
  SELECT set_config('lock_timeout', coalesce($11, current_setting('lock_timeout')), true),
    (SELECT count(hold_lease('lane', key, epoch)) FROM unnest($7::integer[], $8::bigint[]) AS lease (key, epoch)),
    hold_channels($9, $10), forget_confirmed($3, $5)`;

/** Commits the rounds of a gateway's lanes: at once while there are few, and together when there are many. */
export class JournalWriter {
  private alone = 0;
  private readonly queued: JournalWrite[] = [];
  private readonly flush = coalesce(() => writeJournal(this.database, this.queued.splice(0), sharedLockWait));

  constructor(private readonly database: Sql) {}

  async write(write: JournalWrite): Promise<void> {
    const hasBodies = write.plans.some(({ entries }) => entries.some(({ kept }) => kept));
    if (this.alone >= mostAlone && !hasBodies && (await this.share(write))) return;
    this.alone++;
    try {
      await writeJournal(this.database, [write]);
    } finally {
      this.alone--;
    }
  }

  /** False if PostgreSQL refused the statement, which may be another lane's fault. */
  private async share(write: JournalWrite): Promise<boolean> {
    this.queued.push(write);
    try {
      await this.flush();
      return true;
    } catch (error) {
      if (refusals.test((error as { code?: string }).code ?? '')) return false;
      throw error;
    }
  }
}

export async function writeJournal(sql: Sql, writes: JournalWrite[], lockWait?: string): Promise<void> {
  const plans = writes.flatMap((write) => write.plans);
  const heads = writes.flatMap((write) => write.heads);
  const keys = writes.flatMap((write) => write.keys);
  const versions = writes.flatMap((write) => [...versionsOf(write.plans)]);
  const values = [
    ...entryValues(plans.flatMap(({ entries }) => entries)),
    heads.map(({ channelId }) => channelId),
    heads.map(({ last }) => last),
    heads.map(({ confirmed }) => confirmed),
    JSON.stringify(keys.map((key) => ({ ...key, hash: keyHashOf(key.id) }))),
    writes.map(({ lease }) => lease.key),
    writes.map(({ lease }) => lease.epoch),
    versions.map(([id]) => id),
    versions.map(([, version]) => version),
    lockWait,
  ];
  await sql.query(journalSql, values, 'journal');
}

/** The versions of the channels that plans rest on, by id. */
export function versionsOf(plans: ChannelPlan[]): Map<number, number> {
  // An extension that is enabled on another channel changes with that channel's version.
  const channels = plans.flatMap(({ channel, chain }) => [
    channel,
    ...[...chain.enablements, ...chain.taps].map((enablement) => enablement.channel),
  ]);
  return new Map(channels.map(({ id, version }) => [id, version]));
}
