import { QuaysideError } from '../../protocol/errors.js';
import { type Client, type Database, inTransaction, rowsOf } from '../database.js';
import { claimTables } from './claim-tables.js';
import { inboxTables } from './inbox-tables.js';
import { outboxTables } from './outbox-tables.js';

const foundation = `
  CREATE SCHEMA IF NOT EXISTS quayside_app;

  CREATE TABLE quayside_app.installation (version integer NOT NULL, sender text);
  INSERT INTO quayside_app.installation (version) VALUES (0);
  COMMENT ON COLUMN quayside_app.installation.sender IS 'The member that the outbox is relayed as';

  -- For a transaction that the gateway is told of, and which a crash must therefore not undo.
  CREATE FUNCTION quayside_app.commit_durably() RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
  END $$;`;

/** Each takes the tables from the version before it to its own. One that has been released is never edited. */
const versions = [[foundation, outboxTables, claimTables, inboxTables].join('\n')];

/** The statements that bring the tables from a version to the present one, for those who run their own migrations. */
export function installationSql(fromVersion = 0): string {
  return [
    ...versions.slice(fromVersion),
    `  UPDATE quayside_app.installation SET version = ${versions.length};`,
  ].join('\n\n');
}

/**
 * Creates or upgrades the outbox and the inbox, in the schema `quayside_app`. Several programs may call it at once.
 * If the tables are up to date it only reads, and it refuses those of a newer Quayside.
 */
export async function install(database: Database): Promise<void> {
  if ((await versionOf(database)) === versions.length) return;
  await inTransaction(database, async ({ client }) => {
    await client.query('SET TRANSACTION ISOLATION LEVEL READ COMMITTED');
    await client.query(`SELECT pg_advisory_xact_lock(hashtextextended('quayside_app.installation', 0))`);
    await client.query(installationSql(await versionOf(client)));
  });
}

async function versionOf(client: Client): Promise<number> {
  const found = await rowsOf(
    client,
    `SELECT FROM pg_tables WHERE schemaname = 'quayside_app' AND tablename = 'installation'`,
  );
  if (found.length === 0) return 0;
  const [row] = await rowsOf<{ version: number }>(client, 'SELECT version FROM quayside_app.installation');
  const version = row?.version ?? 0;
  if (version <= versions.length) return version;
  throw new QuaysideError(
    'conflict',
    `The tables in quayside_app have version ${version}, and this Quayside knows only ${versions.length}; upgrade it`,
  );
}
