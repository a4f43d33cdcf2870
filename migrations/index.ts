import { DataSource } from 'typeorm';
import { messageOf } from '../sdk/protocol/errors.js';
import { CreateRegistry1798761600000 } from './1798761600000-create-registry.js';
import { CreateLeases1798761600001 } from './1798761600001-create-leases.js';
import { CreateMessagePath1798761600002 } from './1798761600002-create-message-path.js';
import { CreateExtensions1798848000000 } from './1798848000000-create-extensions.js';
import { CreateResources1798848000001 } from './1798848000001-create-resources.js';
import { CreateAudit1798848000002 } from './1798848000002-create-audit.js';
import { CreateHistory1798848000003 } from './1798848000003-create-history.js';
import { CreateTracking1798848000004 } from './1798848000004-create-tracking.js';
import { CreateAlliances1798848000005 } from './1798848000005-create-alliances.js';
import { CreateReplies1798849000000 } from './1798849000000-create-replies.js';
import { CreateFilters1798849000001 } from './1798849000001-create-filters.js';
import { CreateFeeds1798849000002 } from './1798849000002-create-feeds.js';
import { CreateWebhooks1798849000003 } from './1798849000003-create-webhooks.js';
import { CreateRouter1798849000004 } from './1798849000004-create-router.js';
import { CreateSequences1798850000000 } from './1798850000000-create-sequences.js';
import { CreateTransactions1798850000001 } from './1798850000001-create-transactions.js';
import { CreateCredentials1798850000002 } from './1798850000002-create-credentials.js';
import { CreateRestores1798850000003 } from './1798850000003-create-restores.js';
import { AddFeedOffers1798851000005 } from './1798851000005-add-feed-offers.js';
import { IndexLists1798852000000 } from './1798852000000-index-lists.js';
import { KeepSoapReplies1798852000010 } from './1798852000010-keep-soap-replies.js';
import { KeepTotals1798853000000 } from './1798853000000-keep-totals.js';
import { SteerPlans1798853000010 } from './1798853000010-steer-plans.js';

const migrations = [
  CreateRegistry1798761600000,
  CreateLeases1798761600001,
  CreateMessagePath1798761600002,
  CreateExtensions1798848000000,
  CreateResources1798848000001,
  CreateAudit1798848000002,
  CreateHistory1798848000003,
  CreateTracking1798848000004,
  CreateAlliances1798848000005,
  CreateReplies1798849000000,
  CreateFilters1798849000001,
  CreateFeeds1798849000002,
  CreateWebhooks1798849000003,
  CreateRouter1798849000004,
  CreateSequences1798850000000,
  CreateTransactions1798850000001,
  CreateCredentials1798850000002,
  CreateRestores1798850000003,
  AddFeedOffers1798851000005,
  IndexLists1798852000000,
  KeepSoapReplies1798852000010,
  KeepTotals1798853000000,
  SteerPlans1798853000010,
];

/** Brings the database up to date. Gateways that start together take turns, since TypeORM has no lock of its own. */
export async function migrate(url: string): Promise<void> {
  const source = await open(url);
  try {
    const lock = source.createQueryRunner();
    await lock.query("SELECT pg_advisory_lock(hashtext('quayside migrations'))");
    await refuseUnusable(source);
    await source.runMigrations({ transaction: 'all' });
  } finally {
    await source.destroy();
  }
}

/** Throws what `migrate` would, and changes nothing. */
export async function inspectSchema(url: string): Promise<'empty' | 'older' | 'current'> {
  const source = await open(url);
  try {
    const applied = await refuseUnusable(source);
    if (applied === 0) return 'empty';
    return applied < migrations.length ? 'older' : 'current';
  } finally {
    await source.destroy();
  }
}

async function open(url: string): Promise<DataSource> {
  try {
    return await new DataSource({ type: 'postgres', url, migrations, connectTimeoutMS: 5000 }).initialize();
  } catch (cause) {
    // A host name with several addresses fails with one error for each, and no message of its own.
    const reasons = (cause instanceof AggregateError ? cause.errors : [cause]).map(messageOf).join('; ');
    throw new Error(`Cannot use the database at QUAYSIDE_DATABASE_URL: ${reasons}`, { cause });
  }
}

/** Returns how many migrations the database has had. */
async function refuseUnusable(source: DataSource): Promise<number> {
  const [database] = await source.query<{ encoding: string; migrated: boolean }[]>(
    "SELECT current_setting('server_encoding') AS encoding, to_regclass('migrations') IS NOT NULL AS migrated",
  );
  if (database?.encoding !== 'UTF8') throw new Error('The database must have the encoding UTF8');
  const applied = database.migrated
    ? await source.query<{ name: string }[]>('SELECT name FROM migrations')
    : [];
  const unknown = applied.find(({ name }) => !migrations.some((migration) => migration.name === name));
  if (unknown) {
    throw new Error(`The database is newer than this gateway, which does not know ${unknown.name}`);
  }
  return applied.length;
}
