import type { Sql } from '../../platform/database.js';
import { idsPerNotice } from '../../sdk/protocol/notices.js';
import { postNotices } from '../journal/notices.js';
import type { Site } from './site.js';

/** Why a restore could not recover messages, as their senders are told. */
export const causes = {
  'queue-gone': 'Only RabbitMQ had the message, and its queue was gone when the database was restored',
  'left-queue':
    "The message left the reader's queue after the backup, most likely acknowledged; the record of that is lost",
  'verdict-gone':
    'The message had its verdict after the backup, and was most likely delivered; the record of that is lost',
  'unknown-channel': 'The restored database does not know the channel',
  'unknown-sender': 'The restored database does not know the sender',
  'unknown-reader': 'The restored database does not know the subscription',
  'attachment-gone': 'The restored database lacks an attachment of the message',
  'other-incarnation': 'The message was sent after an earlier restore, which the backup does not have',
} as const;

export type Cause = keyof typeof causes;

/** Messages of one sender that could not be recovered. Names are null where the restored database lacks them. */
export interface Loss {
  channel: string | null;
  sender: string;
  recipient: string | null;
  cause: Cause;
  ids: string[];
}

/** Does nothing if the same has been listed from another queue, or by a run that was interrupted. */
export async function listLoss(sql: Sql, { undertaking }: Site, loss: Loss): Promise<void> {
  await sql.query(
    `INSERT INTO restore_losses (incarnation, channel, sender, recipient, cause, ids)
     SELECT $1, $2, $3, $4, $5, $6 WHERE NOT EXISTS (SELECT FROM restore_losses
       WHERE ids[1] = ($6::text[])[1] AND ids = $6 AND incarnation = $1 AND recipient IS NOT DISTINCT FROM $4)`,
    [undertaking.incarnation, loss.channel, loss.sender, loss.recipient, loss.cause, loss.ids],
  );
}

export type LossCount = Omit<Loss, 'ids'> & { count: number };

export function countLosses(sql: Sql, incarnation: number): Promise<LossCount[]> {
  return sql.query(
    `SELECT channel, sender, recipient, cause, sum(cardinality(ids)) AS count FROM restore_losses
     WHERE incarnation = $1 GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`,
    [incarnation],
  );
}

export async function* allLosses(sql: Sql, incarnation: number): AsyncGenerator<Loss> {
  for (let after = 0; ;) {
    const rows = await sql.query<Loss & { position: number }>(
      `SELECT position, channel, sender, recipient, cause, ids FROM restore_losses
       WHERE incarnation = $1 AND position > $2 ORDER BY position LIMIT 100`,
      [incarnation, after],
    );
    if (rows.length === 0) return;
    for (const { position, ...loss } of rows) {
      after = position;
      yield loss;
    }
  }
}

/** Tells senders of the losses that the journal has no place for. Those of known readers are non-deliveries like any other. */
export async function tellOfStrays(sql: Sql, { undertaking, view }: Site): Promise<void> {
  const strays = await sql.query<LossCount & Pick<Loss, 'ids'>>(
    `SELECT channel, sender, cause, count(DISTINCT id), (array_agg(DISTINCT id))[:${idsPerNotice}] AS ids
     FROM restore_losses, unnest(ids) AS id
     WHERE incarnation = $1 AND cause NOT IN ('queue-gone', 'left-queue') GROUP BY 1, 2, 3`,
    [undertaking.incarnation],
  );
  await postNotices(
    sql,
    strays.flatMap(({ channel, sender, cause, count, ids }) => {
      const memberId = cause === 'unknown-sender' ? undefined : view.findMember(sender)?.id;
      if (memberId === undefined) return [];
      const body = {
        channel: channel ?? '',
        count,
        ids,
        recipient: null,
        status: 'lost',
        reason: causes[cause],
      } as const;
      return { to: { memberId }, notice: { type: 'quayside.message.undelivered', body } };
    }),
  );
}
