import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll } from '@jest/globals';
import { connect } from 'amqplib';
import pg from 'pg';
import { find } from '../../cli/launcher/install.js';
import { familyOf, isAmong, listProcesses, type RunningProcess } from '../../cli/launcher/process-table.js';
import { postgresProgram, rabbitmqProgram } from '../../cli/launcher/programs.js';

export const launchTimeoutMs = 180_000;

/** False where the suite runs on containers. Tests of local servers would then have to install them. */
export const hasLocalServers = find(rabbitmqProgram) !== undefined && find(postgresProgram()) !== undefined;

/** Only its owner can enter it. It is removed after the file's last test. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'quayside-launcher-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function descendantsOf(pid = process.pid): RunningProcess[] {
  return familyOf(pid).slice(1);
}

export function stillRunning(processes: RunningProcess[]): RunningProcess[] {
  const running = listProcesses();
  return processes.filter((candidate) => isAmong(candidate, running));
}

export function logHolds(file: string, text: string): boolean {
  try {
    return readFileSync(file, 'utf8').includes(text);
  } catch {
    return false;
  }
}

export async function until(condition: () => boolean, timeoutMs = 120_000): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`Still not true: ${condition.toString()}`);
    await delay(50);
  }
}

export async function query(databaseUrl: string, sql: string): Promise<unknown[]> {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

export async function publish(amqpUrl: string, queue: string, text: string): Promise<void> {
  const connection = await connect(amqpUrl);
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue(queue, { arguments: { 'x-queue-type': 'quorum' } });
  channel.sendToQueue(queue, Buffer.from(text), { persistent: true });
  await channel.waitForConfirms();
  await connection.close();
}

export async function firstMessage(amqpUrl: string, queue: string): Promise<string | undefined> {
  const connection = await connect(amqpUrl);
  try {
    const channel = await connection.createChannel();
    return await new Promise((resolve, reject) => {
      connection.on('error', reject);
      channel.on('error', reject);
      channel.consume(queue, (message) => resolve(message?.content.toString())).catch(reject);
    });
  } finally {
    await connection.close();
  }
}
