import type { Sql } from '../../platform/database.js';
import type { Queue } from '../amqp/topology.js';

/*
 * If RabbitMQ is killed within about a second of creating a quorum queue, the queue loses its messages,
 * confirmed or not, and may never answer again. So a queue is on probation until it has been seen working
 * this long after being declared. Meanwhile it is never the only place where a confirmed message is, which
 * also makes it safe to replace if it stops answering.
 */
export const probationMs = 2000;

export async function unproven(sql: Sql, queues: Queue[]): Promise<Queue[]> {
  const rows = await sql.query<{ name: string }>(
    'SELECT name FROM queue_states WHERE name = ANY ($1) AND is_proven',
    [queues.map(({ name }) => name)],
  );
  const proven = new Set(rows.map(({ name }) => name));
  return queues.filter(({ name }) => !proven.has(name));
}

/** Ends the probation of queues. Returns false if one was condemned lately, and may not be the one that was seen. */
export async function prove(sql: Sql, queues: Queue[]): Promise<boolean> {
  const rows = await sql.query(
    `INSERT INTO queue_states (name, is_proven) SELECT unnest($1::text[]), true
     ON CONFLICT (name) DO UPDATE SET is_proven = true
     WHERE queue_states.is_proven OR queue_states.condemned_at < now() - interval '30 seconds' RETURNING 1`,
    [queues.map(({ name }) => name)],
  );
  return rows.length === queues.length;
}

/** Returns whether the queue is still on probation, and so may be deleted now. */
export async function condemn(sql: Sql, { name }: Queue): Promise<boolean> {
  const rows = await sql.query(
    `INSERT INTO queue_states VALUES ($1, false, now())
     ON CONFLICT (name) DO UPDATE SET condemned_at = now() WHERE NOT queue_states.is_proven RETURNING 1`,
    [name],
  );
  return rows.length > 0;
}

export async function forgetQueue(sql: Sql, { name }: Queue): Promise<void> {
  await sql.query('DELETE FROM queue_states WHERE name = $1', [name]);
}
