import type { Sql } from '../../platform/database.js';
import { type ActionEvent, actionsTrail } from './events.js';

/** Records what a command does straight in the database, with no login, if the transaction commits. */
export async function recordCommand(sql: Sql, action: string, input: ActionEvent['input']): Promise<void> {
  const event: ActionEvent = {
    kind: 'action',
    action,
    startedAt: new Date().toISOString(),
    member: null,
    address: '',
    params: {},
    input,
    outcome: 'succeeded',
  };
  await sql.query('INSERT INTO audit_inbox (trail_id, event) VALUES ($1, $2)', [
    actionsTrail,
    JSON.stringify(event),
  ]);
}
