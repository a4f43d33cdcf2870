import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { readSettings } from '../../platform/settings.js';
import { instructions } from './instructions.js';
import { addSamples } from './samples.js';
import {
  askedPort,
  chooseGatewayPort,
  gatewayEnvironment,
  loadSecrets,
  saveEnvironment,
  saveSecrets,
} from './settings.js';
import { startGateway } from '../gateway.js';
import { type Servers, startServers } from '../launcher/index.js';
import { untilStopSignal } from '../stop-signal.js';

/** Runs a gateway on private servers, and resolves once SIGINT or SIGTERM has stopped all three. */
export async function dev(options: { data: string; port?: number }): Promise<void> {
  const signal = untilStopSignal();
  const directory = resolve(options.data);
  const port = options.port ?? askedPort(process.env);
  await chooseGatewayPort(port); // Fails now, rather than after the servers have started.

  let servers: Servers;
  try {
    servers = await startServers({ directory, signal, report: console.log });
  } catch (error) {
    if (signal.aborted) return;
    throw error;
  }
  try {
    await runGateway(directory, servers, await chooseGatewayPort(port), signal);
  } finally {
    await servers.stop();
  }
}

async function runGateway(
  directory: string,
  servers: Servers,
  port: number,
  signal: AbortSignal,
): Promise<void> {
  const secrets = await loadSecrets(directory, process.env);
  const environment = gatewayEnvironment(process.env, servers, secrets, port);
  const settings = readSettings(environment);
  await saveSecrets(directory, secrets); // Only now, so that one which was refused is not kept.

  const gateway = await startGateway(settings);
  try {
    const samples = await addSamples(gateway.url, environment.QUAYSIDE_ADMIN_PASSWORD, secrets);
    const settingsFile = join(directory, 'env');
    // The setting only founds a new database, so the one given may not be the one that works.
    const password = samples.adminPassword ?? environment.QUAYSIDE_ADMIN_PASSWORD;
    await saveEnvironment(settingsFile, { ...environment, QUAYSIDE_ADMIN_PASSWORD: password });
    console.log(instructions(gateway.url, settingsFile, samples, secrets));
    if (!signal.aborted) await once(signal, 'abort');
    console.log('Stopping.');
  } finally {
    await gateway.stop();
  }
}
