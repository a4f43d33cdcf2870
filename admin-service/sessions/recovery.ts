/* The way back in for whoever runs the database, when no administrator can log in. */
import { recordCommand } from '../../extensions/audit/commands.js';
import type { Database, Sql } from '../../platform/database.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { Member } from '../registry/entities.js';
import { nameKey } from '../registry/names.js';
import { raiseVersion } from '../registry/registry.js';

type Administrator = Pick<Member, 'id' | 'name' | 'key'>;

export async function findAdministrator(sql: Sql, name: string): Promise<Administrator> {
  const all = await sql.query<Administrator>(
    `SELECT id, name, key FROM members WHERE role = 'administrator' AND ended_at IS NULL ORDER BY id`,
  );
  const found = all.find(({ key }) => key === nameKey(name));
  if (found) return found;
  const names = all.map((other) => other.name).join(', ');
  throw new QuaysideError('not_found', `${JSON.stringify(name)} is no administrator; these are: ${names}`);
}

/** Like any change of a password, it ends the sessions, the credentials and an invitation. */
export async function replacePassword(
  database: Database,
  { id, name }: Administrator,
  passwordHash: string,
): Promise<void> {
  const { version } = await database.transaction(async (sql) => {
    const raised = await raiseVersion(sql);
    await sql.query(
      `WITH revoked AS (UPDATE credentials SET ended_at = now(), version = $3
           WHERE member_id = $1 AND ended_at IS NULL)
       UPDATE members SET password_hash = $2, invitation_hash = NULL, invitation_expires_at = NULL, version = $3
       WHERE id = $1`,
      [id, passwordHash, raised.version],
    );
    await sql.query('DELETE FROM sessions WHERE member_id = $1', [id]);
    await recordCommand(sql, 'recoverPassword', { name });
    return raised;
  });
  // So that a login straight afterwards works at every gateway.
  for (let waits = 0; waits < 60; waits++) {
    const behind = await database.query('SELECT FROM live_gateways WHERE registry_version < $1', [version]);
    if (behind.length === 0) return;
    await pause(50);
  }
}
