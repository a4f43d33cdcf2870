/* A sequence's row, from its creation to its end. */
import { randomUUID } from 'node:crypto';
import { onlyRow, type Sql } from '../../../../platform/database.js';
import { idsPerNotice } from '../../../../sdk/protocol/notices.js';
import { type Range, RangeSet } from '../../../../sdk/protocol/ranges.js';
import type { Core } from '../../../core.js';
import { postNotices } from '../../../journal/notices.js';
import { SequenceFault, unknownSequence } from './faults.js';
import { sequenceLimits } from './limits.js';
import type { Acknowledgement } from './vocabulary.js';

/** Who sends in a sequence, and where to. Nobody else can use it or learn of it. */
export interface Party {
  memberId: number;
  actingMemberId: number | null;
  channelId: number;
}

export interface Sequence extends Party {
  id: string;
  /** The sequence that the source has offered for replies. */
  offeredId: string | null;
  state: 'open' | 'closed' | 'terminated';
  /** It has run out, and takes nothing more, though upkeep may have yet to terminate it. */
  hasLapsed: boolean;
  received: Range[];
  /** Intake has answered for all up to here. */
  forwardedThrough: number;
  repliesNumbered: number;
}

/** A restore forgets messages that were acknowledged, and so will never be sent again. */
export const hasLapsedSql = `((expires_at <= now()) IS TRUE OR incarnation <> (SELECT incarnation FROM registry)
  OR used_at < now() - CASE WHEN received::text = '[]'
    THEN interval '${sequenceLimits.idleUnused}' ELSE interval '${sequenceLimits.idle}' END)`;

export const sequenceColumns = `id, member_id AS "memberId", acting_member_id AS "actingMemberId",
  channel_id AS "channelId", offered_id AS "offeredId", state, ${hasLapsedSql} AS "hasLapsed", received,
  forwarded_through AS "forwardedThrough", replies_numbered AS "repliesNumbered"`;

const isOfParty = 'member_id = $2 AND acting_member_id IS NOT DISTINCT FROM $3 AND channel_id = $4';

function valuesOf(id: string, { memberId, actingMemberId, channelId }: Party): unknown[] {
  return [id, memberId, actingMemberId, channelId];
}

/** `lifetime` is an ISO 8601 duration. */
export function createSequence(
  { database }: Core,
  party: Party,
  { offeredId, lifetime }: { offeredId?: string; lifetime?: string },
): Promise<string> {
  const id = `urn:uuid:${randomUUID()}`;
  return database.transaction(async (sql) => {
    await sql.query("SELECT pg_advisory_xact_lock(hashtext('sequences'), $1)", [party.memberId]);
    const { count } = onlyRow(
      await sql.query<{ count: number }>(
        "SELECT count(*) FROM sequences WHERE member_id = $1 AND state <> 'terminated'",
        [party.memberId],
      ),
    );
    if (count >= sequenceLimits.perMember) {
      const reason = `A member may have ${sequenceLimits.perMember} sequences; terminate some first`;
      throw new SequenceFault('CreateSequenceRefused', reason);
    }
    await sql.query(
      `INSERT INTO sequences (id, member_id, acting_member_id, channel_id, incarnation, offered_id, expires_at)
       SELECT $1, $2, $3, $4, incarnation, $5, now() + $6::interval FROM registry`,
      [...valuesOf(id, party), offeredId, lifetime],
    );
    return id;
  });
}

/** Locks it until the transaction ends, so that gateways take turns at it. */
export async function lockSequence(sql: Sql, party: Party, id: string): Promise<Sequence | undefined> {
  const [sequence] = await sql.query<Sequence>(
    `SELECT ${sequenceColumns} FROM sequences WHERE id = $1 AND ${isOfParty} FOR NO KEY UPDATE`,
    valuesOf(id, party),
    'lock sequence',
  );
  return sequence;
}

/** Also counts as a sign of life. */
export async function visitSequence(sql: Sql, party: Party, id: string): Promise<Sequence> {
  const [sequence] = await sql.query<Sequence>(
    `UPDATE sequences SET used_at = CASE WHEN state = 'terminated' OR ${hasLapsedSql} THEN used_at ELSE now() END
     WHERE id = $1 AND ${isOfParty} RETURNING ${sequenceColumns}`,
    valuesOf(id, party),
  );
  if (!sequence) throw unknownSequence(id);
  return sequence;
}

/** A CreateSequence that was repeated has left several with one Offer, of which only one is in use. */
export async function findOffering(sql: Sql, party: Party, offeredId: string): Promise<Sequence | undefined> {
  const [sequence] = await sql.query<Sequence>(
    `SELECT ${sequenceColumns} FROM sequences WHERE offered_id = $1 AND ${isOfParty}
     ORDER BY state = 'terminated', replies_numbered DESC LIMIT 1`,
    valuesOf(offeredId, party),
  );
  return sequence;
}

/** What is missing can then no longer come. So the messages behind it go on, and the member is told. */
export async function endSequence(
  { database, view }: Core,
  party: Party,
  { id, state, lastNumber = 0 }: { id: string; state: 'closed' | 'terminated'; lastNumber?: number },
): Promise<Sequence> {
  const ended = await database.transaction(async (sql) => {
    const sequence = await lockSequence(sql, party, id);
    if (!sequence || sequence.state === 'terminated') return sequence;
    const highest = sequence.received.at(-1)?.[1] ?? 0;
    await sql.query('UPDATE sequences SET state = $2, ready_through = $3, used_at = now() WHERE id = $1', [
      id,
      state,
      highest,
    ]);
    const missing = new RangeSet(sequence.received).missing([1, Math.max(highest, lastNumber)]);
    if (sequence.state === 'open' && missing.length > 0) {
      const body = {
        channel: view.channel(party.channelId).name,
        sequence: id,
        missing: missing.slice(0, idsPerNotice),
      };
      const notice = { type: 'quayside.sequence.incomplete', body } as const;
      await postNotices(sql, [{ to: { memberId: party.memberId }, notice }]);
    }
    return { ...sequence, state };
  });
  if (!ended) throw unknownSequence(id);
  return ended;
}

export function isOver({ state, hasLapsed }: Sequence): boolean {
  return state === 'terminated' || hasLapsed;
}

export function acknowledgementOf(sequence: Sequence): Acknowledgement {
  const isFinal = sequence.state === 'closed' || isOver(sequence);
  return { identifier: sequence.id, ranges: sequence.received, isFinal };
}
