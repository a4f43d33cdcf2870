import { onlyRow } from '../../platform/database.js';
import { type Queue, Topology } from '../amqp/topology.js';
import { mailboxLanes } from '../interceptor/submission.js';
import type { Site } from './site.js';

/** A queue of an incarnation that has ended. `id` is its reader's, or its lane. */
export interface OldQueue extends Queue {
  id: number;
}

/** What RabbitMQ has of one incarnation. */
export interface Remains {
  topology: Topology;
  /** If not, it followed an earlier restore of this backup, and its ids and sequences mean nothing here. */
  isOfBackup: boolean;
  ownerQueues: OldQueue[];
  readerQueues: OldQueue[];
  /** No channel that it had has a higher id. */
  lastChannel: number;
}

/** The witness's note is seconds old, so the search goes on until this many ids in a row have no queue. */
const margin = 100;

/** Of the backup's incarnation, and of any other that RabbitMQ remembers. */
export async function findRemains(site: Site): Promise<[Remains, ...Remains[]]> {
  const { formerIncarnation, note } = site.undertaking;
  const ofBackup = await remainsOf(site, formerIncarnation);
  return note && note.incarnation !== formerIncarnation
    ? [ofBackup, await remainsOf(site, note.incarnation)]
    : [ofBackup];
}

/** AMQP cannot list queues, so this asks for each that there could be. */
async function remainsOf(site: Site, incarnation: number): Promise<Remains> {
  const { formerIncarnation, note } = site.undertaking;
  const last = onlyRow(
    await site.database.query<{ channel: number; reader: number }>(
      'SELECT greatest((SELECT max(id) FROM channels), $1) AS channel, greatest((SELECT max(id) FROM readers), $2) AS reader',
      [note?.lastChannel ?? 0, note?.lastReader ?? 0],
    ),
  );
  const topology = new Topology(site.view.state.installation, incarnation);
  const ownerQueues = await search(site, -mailboxLanes, last.channel, (lane) => topology.ownerQueue(lane));
  const readerQueues = await search(site, 1, last.reader, (id) => ({
    name: topology.readerQueue(0, id).name,
  }));
  const lastChannel = Math.max(last.channel, ownerQueues.at(-1)?.id ?? 0);
  return { topology, isOfBackup: incarnation === formerIncarnation, ownerQueues, readerQueues, lastChannel };
}

export async function removeRemains({ rabbit }: Site, remains: Remains): Promise<void> {
  for (const queue of [...remains.readerQueues, ...remains.ownerQueues]) await rabbit.deleteQueue(queue);
  for (let id = 1; id <= remains.lastChannel; id++)
    await rabbit.deleteExchange(remains.topology.exchange(id));
}

async function search(
  { rabbit }: Site,
  first: number,
  last: number,
  queueOf: (id: number) => Queue,
): Promise<OldQueue[]> {
  const found: OldQueue[] = [];
  for (let id = first; id <= Math.max(last, found.at(-1)?.id ?? 0) + margin; id++) {
    if (await rabbit.exists(queueOf(id))) found.push({ ...queueOf(id), id });
  }
  return found;
}
