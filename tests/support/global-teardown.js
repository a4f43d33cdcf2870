export default async function stopTestServers() {
  if (!globalThis.testServers) return;
  await globalThis.testServers.stop();
  // In watch mode the set-up runs again in this process, and must not take these for servers of the caller's.
  delete globalThis.testServers;
  delete process.env.TEST_AMQP_URL;
  delete process.env.TEST_DATABASE_URL;
}
