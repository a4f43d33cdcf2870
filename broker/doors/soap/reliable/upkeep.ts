import { Routine } from '../../../../platform/routine.js';
import { isRetryable, messageOf } from '../../../../sdk/protocol/errors.js';
import type { DoorServices } from '../../services.js';
import { awaitEnding } from './collecting.js';
import { forward, isReadySql } from './forwarding.js';
import { sequenceLimits } from './limits.js';
import { endSequence, hasLapsedSql, type Sequence, sequenceColumns } from './sequence.js';

const atOnce = 100;
/** Requests beyond these have only their source to collect their replies. */
const mostAwaited = 1000;

/** Finishes what a gateway has left undone, and clears away old sequences. Any number of gateways may do so at once. */
export class SequenceUpkeep {
  private readonly routines: Routine[];
  /** By sequence, and by sequence and request. */
  private readonly tasks = new Map<string, Promise<unknown>>();

  constructor(private readonly services: DoorServices) {
    const { log } = services;
    this.routines = [
      new Routine('Resuming sequences', 1000, log, (signal) => this.resume(signal)),
      new Routine('Removing old sequences', 60_000, log, () => clearSequences(services)),
    ];
  }

  async close(): Promise<void> {
    await Promise.all(this.routines.map((routine) => routine.stop()));
    await Promise.all(this.tasks.values());
  }

  private async resume(signal: AbortSignal): Promise<void> {
    const { services } = this;
    if (!services.presence.isFresh) return;
    const undone = await services.database.query<Sequence & { request: number | null }>(
      `SELECT ${sequenceColumns}, NULL AS request FROM sequences WHERE ready_through > forwarded_through
         AND EXISTS (SELECT FROM sequence_messages WHERE ${isReadySql} AND stored_at < now() - interval '1 s' OFFSET 0)
       UNION ALL SELECT ${sequenceColumns}, request FROM sequences JOIN (
         SELECT sequence_id, number AS request FROM sequence_replies WHERE ending IS NULL
         ORDER BY deadline LIMIT ${mostAwaited}) AS awaited ON id = sequence_id`,
    );
    for (const { request, ...sequence } of undone) {
      const key = `${sequence.id} ${request ?? ''}`;
      if (this.tasks.has(key)) continue;
      const task =
        request === null ? forward(services, sequence) : awaitEnding(services, sequence, request, signal);
      this.track(key, task);
    }
  }

  /** A task that fails is found again. A quota, or a server that is away, is no news. */
  private track(key: string, task: Promise<unknown>): void {
    const report = (error: unknown): void => {
      if (!isRetryable(error))
        this.services.log.warn('A sequence could not be resumed', { key, cause: messageOf(error) });
    };
    this.tasks.set(
      key,
      task.catch(report).finally(() => this.tasks.delete(key)),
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
       AND NOT EXISTS (SELECT FROM sequence_messages WHERE sequence_id = id)`,
  );
  // Retention removes an attachment that no journal entry has named for a day.
  await database.query(
    `UPDATE attachments SET used_at = now()
     WHERE id IN (SELECT unnest(attachments) FROM sequence_messages) AND used_at < now() - interval '1 hour'`,
  );
}
