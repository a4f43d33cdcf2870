import { countRows, type Sql } from '../../platform/database.js';
import type { Enabled } from '../built-in.js';
import { jsonBody } from '../../platform/json-body.js';
import type { Alone, Joined, JoinedPart } from '../../sdk/protocol/api/process.js';
import { KiB } from '../../sdk/protocol/limits.js';
import type { Context, Message, Verdict } from '../contract.js';
import { selects } from '../vertical/selector.js';
import { daySeconds, later } from '../vertical/settings.js';
import { compositionOf, type Settings } from './settings.js';

/** Of one join's parts as JSON. They are stored anew as each arrives. */
const roomBytes = 512 * KiB;

/** It holds all that is needed to publish it, since the settings may have changed by then. */
interface OpenJoin extends Omit<Joined, 'outcome'> {
  type: string;
  closesAt: number;
}

/** Under its correlation id. */
type StoredJoin = OpenJoin | 'closed';

/** Keeps a part for its join. Whatever cannot be kept is published by itself, marked with the reason. */
export function addToJoin(
  message: Message,
  source: string,
  { timeoutSeconds, type = 'quayside.composition.joined' }: NonNullable<Settings['join']>,
  context: Context<Settings>,
): Verdict {
  const { now, settings, state } = context;
  const { correlationId } = message;
  const { parts: expected } = compositionOf(settings);
  const fitting = expected.filter(([, part]) => selects(part, { ...message, channel: source }));
  if (fitting.length === 0) return alone('no-part');
  if (correlationId === null) return alone('no-correlation-id');
  const stored = state.get(correlationId) as StoredJoin | undefined;
  if (stored === 'closed') return alone('late');

  const { parts = [], closesAt = later(now, timeoutSeconds) } = stored ?? {};
  const isMissing = (name: string): boolean => !parts.some(({ part }) => part === name);
  const name = fitting.map(([name]) => name).find(isMissing);
  if (name === undefined) return alone('repeated');
  const part = partOf(message, name, roomBytes - sizeOf(parts));
  parts.push(part);

  const join = { type, closesAt, parts, missing: expected.map(([name]) => name).filter(isMissing) };
  if (join.missing.length === 0) close(correlationId, join, 'complete', context);
  else state.set(correlationId, join, { wakeAt: closesAt });
  return part.alone ? alone(part.alone) : { absorb: `It is the part ${name} of a join` };
}

export function wake(correlationId: string, context: Context<Settings> & { isDisabled: boolean }): void {
  const stored = context.state.get(correlationId) as StoredJoin;
  if (stored === 'closed') context.state.delete(correlationId);
  else close(correlationId, stored, context.isDisabled ? 'disabled' : 'timeout', context);
}

function close(
  correlationId: string,
  { type, parts, missing }: OpenJoin,
  outcome: Joined['outcome'],
  context: Context<Settings>,
): void {
  const { channel, now, settings, state } = context;
  context.emit(channel, { type, correlationId, body: { outcome, parts, missing } satisfies Joined });
  state.set(correlationId, 'closed', {
    wakeAt: later(now, settings.join?.rememberSeconds ?? 30 * daySeconds),
  });
}

/** Attachments can be fetched only through a published message, so a part with any is merely referred to. */
function partOf({ body, ...description }: Message, name: string, room: number): JoinedPart {
  const reference = { part: name, ...description };
  if (description.attachments.length > 0) return { ...reference, alone: 'attachments' };
  const whole = body.length <= room && { ...reference, ...jsonBody(body) };
  return whole && sizeOf(whole) <= room ? whole : { ...reference, alone: 'size' };
}

function sizeOf(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}

function alone(why: Alone): Verdict {
  return { mark: { alone: why } };
}

export function countOpenJoins(sql: Sql, { id }: Enabled): Promise<number> {
  return countRows(sql, `extension_state WHERE enabled_id = $1 AND json <> '"closed"'`, id);
}
