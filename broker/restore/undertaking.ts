import { onlyRow, type Sql } from '../../platform/database.js';
import type { WitnessNote } from '../amqp/witness.js';
import { pulseSql } from './continuity.js';

/** One restore, which may take several runs of the command. */
export interface Undertaking {
  incarnation: number;
  formerIncarnation: number;
  /** What RabbitMQ remembered when it began. */
  note: WitnessNote | null;
}

/** By the clock, so that two restores of one backup differ. The offset keeps it an `integer` for this century. */
const clockSql = 'extract(epoch FROM now())::bigint - 1700000000';

/** Raises the incarnation, unless an earlier run has. From here to the finish, no gateway starts. */
export async function begin(sql: Sql, note: WitnessNote | undefined): Promise<Undertaking> {
  const unfinishedSql = `SELECT incarnation, former_incarnation AS "formerIncarnation", witness_note AS note
    FROM restores WHERE finished_at IS NULL`;
  const [unfinished] = await sql.query<Undertaking>(unfinishedSql);
  if (unfinished) return unfinished;
  await sql.query(
    `INSERT INTO restores (incarnation, former_incarnation, witness_note, backup_at, lost_changes)
     SELECT greatest(incarnation + 1, $1::integer + 1, ${clockSql}), incarnation, $2, pulsed_at,
       CASE WHEN incarnation = $1 THEN greatest(0, $3 - version) END
     FROM registry, continuity`,
    [note?.incarnation, note, note?.version],
  );
  // A session may have been ended since the backup.
  await sql.query(`
    UPDATE registry SET incarnation = (SELECT max(incarnation) FROM restores);
    DELETE FROM sessions;
    DELETE FROM gateways;
    UPDATE leases SET gateway_id = NULL, epoch = epoch + 1`);
  return onlyRow(await sql.query<Undertaking>(unfinishedSql));
}

export async function finish(sql: Sql): Promise<void> {
  await sql.query('UPDATE restores SET finished_at = now() WHERE finished_at IS NULL');
  await sql.query(pulseSql);
}
