/* What the message path itself remembers of a message, on any channel. */
import type { Past, Traced } from '../../extensions/tracking/journal-port.js';
import type { Sql } from '../../platform/database.js';
import { isReplaySql, longestEntry } from './lookup.js';

export async function pastOf(sql: Sql, { span, recipients }: Traced): Promise<Past> {
  const about = `stream = $1 AND number > $2::bigint - ${longestEntry} AND number <= $2 AND number + count > $2
    AND status <> 'repeat' AND NOT ${isReplaySql('journal')}`;
  const readerIds = recipients.map(({ readerId }) => readerId);
  const verdicts = await sql.query<Past['verdicts'][number]>(
    `SELECT status, recorded_at AS at, redriven_to AS "redrivenTo",
       outcome #>> '{problem,rejectedBy}' AS "by", outcome #>> '{problem,detail}' AS reason
     FROM journal WHERE ${about} ORDER BY position`,
    [span.stream, span.number],
  );
  const endings = await sql.query<Past['endings'][number]>(
    `SELECT reader_id AS "readerId", CASE status WHEN 'redriven' THEN 'dead-lettered' ELSE status END AS status,
       reason, ended_at AS at, attempts, error
     FROM (SELECT sequence + $2 - number AS offered FROM journal WHERE ${about} AND sequence IS NOT NULL) AS offer
       JOIN non_deliveries ON reader_id = ANY ($3) AND sequence > offered - ${longestEntry}
         AND sequence <= offered AND sequence + count > offered
     ORDER BY ended_at`,
    [span.stream, span.number, readerIds],
  );
  const failures = await sql.query<{ readerId: number; failure: Omit<Past['failures'][number], 'readerId'> }>(
    `SELECT "readerId", failures->(sequence::text) AS failure
     FROM json_to_recordset($1) AS recipient ("readerId" integer, sequence bigint) JOIN readers ON id = "readerId"
     WHERE failures->(sequence::text) IS NOT NULL`,
    [JSON.stringify(recipients)],
  );
  return { verdicts, endings, failures: failures.map(({ readerId, failure }) => ({ readerId, ...failure })) };
}
