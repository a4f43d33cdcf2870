import { randomBytes } from 'node:crypto';
import { afterAll, expect } from '@jest/globals';
import pg from 'pg';
import type { Gateway, Message } from '../../sdk/index.js';
import { type Database, install, type SetAside, startRelay } from '../../sdk/postgres/index.js';
import { query, type System, unique, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

type Cleanup = () => unknown;

/** An application with a database of its own, a channel to send to, and that channel's reader. */
export class Office {
  readonly received: Message[] = [];
  readonly setAside: SetAside[] = [];
  readonly errors: { error: unknown; channel?: string }[] = [];
  readonly url: string;
  pool: pg.Pool;

  constructor(
    readonly database: string,
    readonly sender: Gateway,
    readonly reader: Gateway,
    readonly channel: string,
    private readonly cleanups: Cleanup[],
  ) {
    this.url = Object.assign(new URL(process.env.TEST_DATABASE_URL!), { pathname: database }).href;
    this.pool = this.openPool();
  }

  get texts() {
    return this.received.map((message) => message.text());
  }

  openPool(url = this.url) {
    const pool = new pg.Pool({ connectionString: url, idleTimeoutMillis: 1000 }).on('error', () => undefined);
    this.cleanups.push(() => pool.ending || pool.end());
    return pool;
  }

  async rows(text: string, values?: unknown[]) {
    return (await this.pool.query(text, values)).rows;
  }

  /** As a program in any language would. */
  async insert(bodies: string[], channel = this.channel, client: pg.Pool | pg.PoolClient = this.pool) {
    await client.query('INSERT INTO quayside_app.outbox (channel, body) SELECT $1, unnest($2::text[])', [
      channel,
      bodies,
    ]);
  }

  async transaction<Result>(work: (client: pg.PoolClient) => Promise<Result>, begin = 'BEGIN') {
    const client = await this.pool.connect();
    try {
      await client.query(begin);
      return await work(client);
    } finally {
      await client.query('COMMIT').finally(() => client.release());
    }
  }

  async relay(database: Database = this.pool, gateway = this.sender) {
    const relay = await startRelay(gateway, database, {
      onSetAside: (row) => this.setAside.push(row),
      onError: (error, channel) => this.errors.push({ error, channel }),
    });
    this.cleanups.push(() => relay.close());
    return relay;
  }

  async listen(channel = this.channel) {
    await this.reader.receive(channel, (message) => this.received.push(message));
  }

  untilEmpty() {
    const left =
      'SELECT id FROM quayside_app.outbox UNION ALL SELECT number FROM quayside_app.outbox_claims LIMIT 5';
    return eventually(async () => expect(await this.rows(left)).toEqual([]));
  }

  /** Expects these bodies and no others: a last message, sent once the outbox is empty, shows that no more are coming. */
  async expectExactly(texts: string[]) {
    await this.untilEmpty();
    await this.sender.send(this.channel, 'the end');
    await eventually(() => expect(this.texts.at(-1)).toBe('the end'));
    expect(this.texts.slice(0, -1)).toEqual(texts);
  }

  /** A copy of the database as it is now, such as a restored backup would be. */
  async copy() {
    await this.pool.end();
    const copy = new Office(
      await createDatabase(this.database),
      this.sender,
      this.reader,
      this.channel,
      this.cleanups,
    );
    this.pool = this.openPool();
    return copy;
  }
}

async function createDatabase(template = 'template1') {
  const name = `app_${randomBytes(6).toString('hex')}`;
  await query(process.env.TEST_DATABASE_URL!, `CREATE DATABASE ${name} TEMPLATE ${template}`);
  return name;
}

export async function newChannel(owner: Gateway, reader: Gateway) {
  const name = unique('channel');
  await owner.channels.create({ name });
  await owner.subscriptions.set(name, reader.member);
  return name;
}

/** A system for the test file, and a function that opens an office on it. */
export function useOffices(): {
  system: System;
  open: (options?: { bare?: boolean }) => Promise<Office>;
  onEnd: (cleanup: Cleanup) => void;
} {
  const cleanups: Cleanup[] = [];
  afterAll(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
  });
  const system = useSystem();
  const newMembers = () => Promise.all([system.member('sender'), system.member('reader')]);
  let sharedMembers: ReturnType<typeof newMembers> | undefined;
  /** A bare office has no tables and no receiver, and members of its own. */
  const open = async ({ bare = false } = {}) => {
    const [database, [sender, reader]] = await Promise.all([
      createDatabase(),
      bare ? newMembers() : (sharedMembers ??= newMembers()),
    ]);
    const office = new Office(database, sender, reader, await newChannel(sender, reader), cleanups);
    if (!bare) await Promise.all([install(office.pool), office.listen()]);
    return office;
  };
  return { system, open, onEnd: (cleanup) => cleanups.push(cleanup) };
}

/**
 * The pool of a relay that stands still, as a killed or frozen one does, just before or after the first statement that
 * has some text. Its other statements stand still from then on too, until it is woken.
 */
export function stoppingAt(pool: pg.Pool, moment: 'before' | 'after', text: string) {
  let [stop, wake] = [() => {}, () => {}];
  const stopped = new Promise<void>((resolve) => (stop = resolve));
  const woken = new Promise<void>((resolve) => (wake = resolve));
  let hasStopped = false;
  const pass = async (now: typeof moment, statement: string) => {
    hasStopped ||= now === moment && statement.includes(text);
    if (hasStopped) await Promise.all([stop(), woken]);
  };
  const query = async (statement: string, values?: unknown[]) => {
    await pass('before', statement);
    const result = await pool.query(statement, values);
    await pass('after', statement);
    return result;
  };
  return { database: { query, connect: () => pool.connect() } as Database, stopped, wake };
}
