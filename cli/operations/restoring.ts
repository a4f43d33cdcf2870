import { Chains } from '../../admin-service/extensions/chains.js';
import { openStore } from '../../admin-service/registry/registry.js';
import { RegistryView } from '../../admin-service/registry/view.js';
import { loadCompiled } from '../../admin-service/resources/store.js';
import { allLosses, causes, countLosses } from '../../broker/restore/losses.js';
import { countUndelivered, latestRestore } from '../../broker/restore/report.js';
import { restore } from '../../broker/restore/restore.js';
import { Repository } from '../../extensions/repository.js';
import { Workshop } from '../../extensions/workshop/workshop.js';
import { inspectSchema, migrate } from '../../migrations/index.js';
import type { Database } from '../../platform/database.js';
import { Failure } from '../terminal/failure.js';
import type { Output } from '../terminal/output.js';
import { type Servers, withServers } from './servers.js';

/** The database is the only record of a revocation, so a restore cannot repeat one. */
const revivalWarning = [
  'Every member, password, key, certificate and right that was removed or revoked after the backup is valid again.',
  'Sessions have ended, but these can open new ones.',
  'Start one gateway where members cannot reach it, repeat those changes, and only then let members in.',
  "The gateways' logs have each change, with its operation and params.",
];

export function runRestore(output: Output, force: boolean): Promise<void> {
  return withServers(async (servers) => {
    const { settings, database, log, teardown } = servers;
    if ((await inspectSchema(settings.databaseUrl)) === 'empty')
      throw new Failure('refused', 'The database is empty.', [
        'Load the backup into it first, with pg_restore.',
      ]);
    await lockOutOthers(servers);
    await migrate(settings.databaseUrl);
    const store = await openStore(settings.databaseUrl);
    teardown.add(() => store.destroy());
    const view = await RegistryView.load(store);
    const workshop = new Workshop({ loadResource: (pinned) => loadCompiled(database, pinned), log });
    teardown.add(() => workshop.close());
    const chains = new Chains(view, await Repository.load(settings.extensions, workshop, log));
    const announce = (step: string): void => output.note(`${step}…`);
    await restore({ database, view, chains, connect: () => servers.connect(view.state), force, announce });
    await report(database, output);
  });
}

export function showReport(output: Output): Promise<void> {
  return withServers(({ database }) => report(database, output));
}

/** The lock lasts as long as its connection, and so as the command. */
async function lockOutOthers({ openDatabase }: Servers): Promise<void> {
  const holder = openDatabase(1, { idleTimeoutMillis: 0 });
  const rows = await holder.query("SELECT WHERE pg_try_advisory_lock(hashtext('quayside restore'))");
  if (rows.length === 0) throw new Failure('refused', 'Another restore is running on this database.');
}

async function report(database: Database, output: Output): Promise<void> {
  const summary = await latestRestore(database);
  if (!summary) throw new Failure('notFound', 'This database has never been restored.');
  const { incarnation, backupAt, finishedAt, lostChanges, requeued } = summary;
  if (!finishedAt)
    throw new Failure('refused', 'The restore has not finished.', ['Run "quayside restore" again.']);
  const undelivered = await countUndelivered(database);
  if (output.isJson) {
    const losses = [];
    for await (const loss of allLosses(database, incarnation))
      losses.push({ ...loss, reason: causes[loss.cause] });
    return output.done({ warning: revivalWarning.join(' '), ...summary, undelivered, losses });
  }
  await output.details(summary, {
    'Restored to': backupAt.toISOString(),
    'Waiting for delivery': undelivered,
    'Queued anew for a verdict': requeued,
    'Changes of the registry lost': lostChanges ? `at least ${lostChanges}` : 'none known',
  });
  const losses = await countLosses(database, incarnation);
  await output.write('\n');
  await output.list(
    losses,
    {
      'Not recovered': ({ count }) => count,
      Channel: ({ channel }) => channel,
      Sender: ({ sender }) => sender,
      Recipient: ({ recipient }) => recipient,
      Cause: ({ cause }) => cause,
    },
    'Every message that PostgreSQL or RabbitMQ knew of was recovered.',
  );
  for (const cause of new Set(losses.map((loss) => loss.cause))) output.note(`${cause}: ${causes[cause]}.`);
  if (losses.length > 0) output.note('"quayside restore --report --json" gives their ids.');
  for (const { channel, member } of summary.paused ?? [])
    output.note(`Paused, since it seems to have been ended after the backup: ${channel} to ${member}`);
  output.note(
    'What was sent after the backup and is in no queue cannot be listed; only its sender knows of it.',
  );
  await output.done(
    undefined,
    '',
    'Before you start a gateway:',
    ...revivalWarning.map((line) => `  ${line}`),
  );
}
