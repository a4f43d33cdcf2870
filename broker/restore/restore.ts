import type { Chains } from '../../admin-service/extensions/chains.js';
import type { RegistryView } from '../../admin-service/registry/view.js';
import { recordCommand } from '../../extensions/audit/commands.js';
import { type Database, onlyRow, type Sql } from '../../platform/database.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Rabbit } from '../amqp/rabbit.js';
import type { WitnessNote } from '../amqp/witness.js';
import { consultWitness, noteColumns } from './continuity.js';
import { tellOfStrays } from './losses.js';
import { findRemains, removeRemains } from './old-queues.js';
import { rebuild } from './rebuilding.js';
import { reckon } from './reckoning.js';
import { latestRestore } from './report.js';
import { parkUnconfirmed, Salvage } from './salvage.js';
import type { Site } from './site.js';
import { begin, finish } from './undertaking.js';
import { pauseVanished } from './vanished.js';

export interface Means {
  database: Database;
  view: RegistryView;
  chains: Chains;
  /** Connects for the incarnation that the view has at the time. */
  connect: () => Rabbit;
  /** Whether the messages of an incarnation that followed the backup's may be given up. */
  force: boolean;
  announce: (step: string) => void;
}

/**
 * Makes a database that has gone back in time agree with whatever RabbitMQ has, and starts a new incarnation.
 * A parcel leaves an old queue only once it is stored or listed, so a run that is cut short can be made again.
 */
export async function restore({ database, view, chains, connect, force, announce }: Means): Promise<void> {
  const former = connect();
  await former.check();
  const gateways = await former.witness.countGateways();
  if (gateways > 0) {
    const running =
      gateways === 1 ? 'A gateway of this installation is' : `${gateways} gateways of this installation are`;
    throw new QuaysideError('conflict', `${running} connected to RabbitMQ. Stop every gateway first.`);
  }
  const { note, standing } = await consultWitness(database, former.witness);
  if (note && note.incarnation > standing.incarnation && !force) {
    throw new QuaysideError(
      'conflict',
      "RabbitMQ's queues belong to a database that was restored later than this one was backed up. " +
        'If this is the right database, add --force: the messages in them are then listed and discarded.',
    );
  }
  const undertaking = await database.transaction((sql) => begin(sql, note));
  await view.refresh();
  const site: Site = { database, view, chains, undertaking, rabbit: connect() };
  await informWitness(site);

  announce('Looking for the old queues');
  const allRemains = await findRemains(site);
  const [ofBackup] = allRemains;
  await pauseVanished(site, ofBackup);
  announce('Recovering what they hold');
  await parkUnconfirmed(site);
  for (const remains of allRemains) await Salvage.run(site, remains);
  await reckon(site, ofBackup);
  announce('Building the new queues');
  for (const remains of allRemains) await removeRemains(site, remains);
  await rebuild(site);
  await database.transaction(async (sql) => {
    await tellOfStrays(sql, site);
    await recordAction(sql);
    await finish(sql);
  });
}

/** From now on, the database that was left behind starts no gateway either. */
async function informWitness({ database, rabbit, undertaking: { note: before } }: Site): Promise<void> {
  const note = onlyRow(await database.query<WitnessNote>(`SELECT ${noteColumns} FROM continuity`));
  // If the backup is loaded once more, the search for old queues must reach as far.
  const lastChannel = Math.max(note.lastChannel, before?.lastChannel ?? 0);
  const lastReader = Math.max(note.lastReader, before?.lastReader ?? 0);
  await rabbit.witness.write({ ...note, lastChannel, lastReader });
}

/** The audit trails go on from where the backup has them, and this record explains what is missing. */
async function recordAction(sql: Sql): Promise<void> {
  const summary = await latestRestore(sql);
  await recordCommand(sql, 'restore', {
    backupAt: summary?.backupAt.toISOString(),
    incarnation: summary?.incarnation,
  });
}
