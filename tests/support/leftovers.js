import amqp from 'amqplib';
import { Topology } from '../../dist/broker/amqp/topology.js';
import { mailboxLanes } from '../../dist/broker/interceptor/submission.js';
import { query } from './query.js';

const undefinedTable = '42P01';
const undefinedDatabase = '3D000';
const inUse = '55006';

function except(...codes) {
  return (error) => {
    if (!codes.includes(error.code)) throw error;
    return [];
  };
}

async function queuesOf(databaseUrl) {
  const [found] = await query(
    databaseUrl,
    `SELECT installation, incarnation, ARRAY(SELECT id FROM channels WHERE kind <> 'mailbox') AS channels,
       ARRAY(SELECT id::int FROM readers) AS readers FROM registry`,
  ).catch(except(undefinedTable, undefinedDatabase));
  if (!found) return [];
  const topology = new Topology(found.installation, found.incarnation);
  const lanes = [...Array.from({ length: mailboxLanes }, (_, index) => -1 - index), ...found.channels];
  return [
    ...lanes.map((lane) => topology.ownerQueue(lane)),
    ...found.readers.map((reader) => topology.readerQueue(0, reader)),
  ];
}

/** Idle quorum queues and databases still cost their servers time, which every later file would pay for. */
export async function removeInstallations(databaseUrls) {
  if (databaseUrls.length === 0) return;
  const connection = await amqp.connect(process.env.TEST_AMQP_URL.split(',')[0]);
  try {
    const channel = await connection.createChannel();
    channel.on('error', () => undefined); // The call that caused it rejects too.
    for (const url of databaseUrls) {
      for (const { name } of await queuesOf(url)) await channel.deleteQueue(name);
      const drop = `DROP DATABASE IF EXISTS ${new URL(url).pathname.slice(1)} WITH (FORCE)`;
      // A prepared transaction that a test has left keeps its database.
      await query(process.env.TEST_DATABASE_URL, drop).catch(except(inUse));
    }
  } finally {
    await connection.close();
  }
}
