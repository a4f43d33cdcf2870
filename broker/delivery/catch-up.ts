import { onlyRow, type Sql } from '../../platform/database.js';
import type { Dispatcher } from './dispatcher.js';

/** How long a borrower waits for messages that are known to be on their way, even if it asked not to wait. */
const catchUpMs = 2000;

/** Waits for what was sent before the call, so that a receive straight after a send finds the message. */
export async function catchUp(sql: Sql, dispatcher: Dispatcher, isEnough: () => boolean): Promise<void> {
  const deadline = performance.now() + catchUpMs;
  let target: number | undefined;
  while (!isEnough() && performance.now() < deadline) {
    target ??= await lastSequence(sql, dispatcher.terms().channelId);
    if (target !== undefined && dispatcher.supply.reaches(target)) return;
    await dispatcher.bell.next(20);
  }
}

/** Undefined while approved messages or notices have yet to be numbered. */
async function lastSequence(sql: Sql, channelId: number): Promise<number | undefined> {
  const rows = await sql.query<{ last: number; due: boolean }>(
    `SELECT last_sequence AS last,
       EXISTS (SELECT FROM pending WHERE channel_id = $1 AND due_at <= now() AND sequence IS NULL) AS due
     FROM channel_heads WHERE channel_id = $1`,
    [channelId],
  );
  const { last, due } = onlyRow(rows);
  return due ? undefined : last;
}
