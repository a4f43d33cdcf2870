import { query } from './query.js';

export default async function tearDown() {
  await query(process.env.TEST_DATABASE_URL, `DROP DATABASE ${process.env.TEST_TEMPLATE}`);
  if (!globalThis.testServers) return;
  await globalThis.testServers.stop();
  // In watch mode the set-up runs again in this process, and must not take these for servers of the caller's.
  delete globalThis.testServers;
  delete process.env.TEST_AMQP_URL;
  delete process.env.TEST_DATABASE_URL;
}
