import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll } from '@jest/globals';
import type { Expectations } from '../../extensions/audit/verify/verification.js';
import { verifyExport } from '../../extensions/audit/verify/verify.js';
import { Database } from '../../platform/database.js';
import { type System, unique } from '../support/system.js';

/** A channel with an extension on, its owner, and a reader. */
export async function channelWith(system: System, extension: 'audit' | 'history', settings = {}) {
  const [owner, reader] = await Promise.all([system.member('owner'), system.member('reader')]);
  const channel = unique('channel');
  await owner.channels.create({ name: channel });
  await owner.subscriptions.set(channel, reader.member);
  await owner.extensions.enable(channel, extension, settings);
  return { owner, reader, channel };
}

/** A connection for a test that runs a chore itself. */
export function useDatabase(system: System) {
  let database: Database;
  beforeAll(() => void (database = new Database(system.environment.QUAYSIDE_DATABASE_URL, 2)));
  afterAll(() => database.close());
  return () => database;
}

export async function linesOf(download: Promise<Readable>) {
  return (await text(await download)).trimEnd().split('\n');
}

export function verifyLines(lines: string[], expected?: Expectations) {
  return verifyExport(Readable.from(lines.map((line) => Buffer.from(`${line}\n`))), expected);
}
