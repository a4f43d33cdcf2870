import { Routine } from '../../../platform/routine.js';
import { isRetryable, messageOf } from '../../../sdk/protocol/errors.js';
import type { DoorServices } from '../services.js';
import { forgetKeyedReplies, isOwedSql, mailUnfetched } from './kept/clearing.js';
import { awaitEnding } from './kept/collecting.js';
import type { Requester } from './kept/store.js';
import { forward, isReadySql } from './reliable/forwarding.js';
import { sequenceLimits } from './reliable/limits.js';
import { endSequence, hasLapsedSql, type Sequence, sequenceColumns } from './reliable/sequence.js';

const atOnce = 100;
/** Requests beyond these have only their sender to collect their replies. */
const mostAwaited = 1000;

/** Finishes what a gateway has left undone, and clears away old sequences and replies. Any number of gateways may do so at once. */
export class SoapUpkeep {
  private readonly routines: Routine[];
  /** By sequence, or by a request's caller. */
  private readonly tasks = new Map<string, Promise<unknown>>();

  constructor(private readonly services: DoorServices) {
    const { log } = services;
    this.routines = [
      new Routine('Resuming SOAP messages', 1000, log, (signal) => this.resume(signal)),
      new Routine('Removing old sequences', 60_000, log, () => clearSequences(services)),
      new Routine('Removing old SOAP replies', 60_000, log, () => forgetKeyedReplies(services.database)),
    ];
  }

  async close(): Promise<void> {
    await Promise.all(this.routines.map((routine) => routine.stop()));
    await Promise.all(this.tasks.values());
  }

  private async resume(signal: AbortSignal): Promise<void> {
    const { services } = this;
    if (!services.presence.isFresh) return;
    const { database } = services;
    const undone = await database.query<Sequence>(
      `SELECT ${sequenceColumns} FROM sequences WHERE ready_through > forwarded_through
         AND EXISTS (SELECT FROM sequence_messages WHERE ${isReadySql} AND stored_at < now() - interval '1 s' OFFSET 0)`,
    );
    for (const sequence of undone) this.begin(sequence.id, () => forward(services, sequence));
    const awaited = await database.query<Requester>(
      `SELECT caller, member_id AS "memberId" FROM kept_replies WHERE ending IS NULL ORDER BY deadline LIMIT ${mostAwaited}`,
    );
    for (const requester of awaited)
      this.begin(requester.caller, () => awaitEnding(services, requester, signal));
    await mailUnfetched(database);
  }

  /** A task that fails is found again. A quota, or a server that is away, is no news. */
  private begin(key: string, task: () => Promise<unknown>): void {
    if (this.tasks.has(key)) return;
    const report = (error: unknown): void => {
      if (!isRetryable(error))
        this.services.log.warn('A SOAP message could not be resumed', { key, cause: messageOf(error) });
    };
    this.tasks.set(
      key,
      task()
        .catch(report)
        .finally(() => this.tasks.delete(key)),
    );
  }
}

async function clearSequences(services: DoorServices): Promise<void> {
  const { database } = services;
  for (let isDone = false; !isDone;) {
    const lapsed = await database.query<Sequence>(
      `SELECT ${sequenceColumns} FROM sequences WHERE state <> 'terminated' AND ${hasLapsedSql} LIMIT ${atOnce}`,
    );
    for (const sequence of lapsed)
      await endSequence(services, sequence, { id: sequence.id, state: 'terminated' });
    isDone = lapsed.length < atOnce;
  }
  await database.query(
    `DELETE FROM sequences WHERE state = 'terminated' AND used_at < now() - interval '${sequenceLimits.afterTermination}'
       AND NOT EXISTS (SELECT FROM sequence_messages WHERE sequence_id = id)
       AND NOT EXISTS (SELECT FROM kept_replies WHERE sequence_id = id AND ${isOwedSql})`,
  );
  // Retention removes an attachment that no journal entry has named for a day.
  await database.query(
    `UPDATE attachments SET used_at = now()
     WHERE id IN (SELECT unnest(attachments) FROM sequence_messages) AND used_at < now() - interval '1 hour'`,
  );
}
