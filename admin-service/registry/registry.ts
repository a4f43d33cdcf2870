import type pg from 'pg';
import { DataSource, type EntityManager, type EntitySchema, IsNull } from 'typeorm';
import { onlyRow, poolSettings, type Sql, sqlOn } from '../../platform/database.js';
import type { Policy } from '../../sdk/protocol/api/members.js';
import { QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import { type Channel, Channels, entities, type Member, Members, type Versioned } from './entities.js';
import { nameKey, notFound } from './names.js';
import type { Traffic } from './traffic.js';

export const registryTopic = 'quayside_registry';

const longestWaitForTurnMs = 10_000;

export function openStore(url: string): Promise<DataSource> {
  return new DataSource({
    type: 'postgres',
    entities,
    installExtensions: false,
    extra: poolSettings(url, 6),
  }).initialize();
}

/** Like TypeORM's own, but also usable for plain SQL, and it never puts a connection in doubt back into the pool. */
export async function transact<Result>(
  store: DataSource,
  isolation: 'READ COMMITTED' | 'REPEATABLE READ',
  work: (manager: EntityManager, sql: Sql) => Promise<Result>,
): Promise<Result> {
  const runner = store.createQueryRunner();
  const client = (await runner.connect()) as pg.Client;
  if (!client.listeners('error').includes(ignore)) client.on('error', ignore);
  try {
    await runner.startTransaction(isolation);
    const result = await work(runner.manager, sqlOn(client));
    await runner.commitTransaction();
    return result;
  } catch (error) {
    const discard = (): undefined => void client.end().catch(ignore);
    if (error instanceof QuaysideError) await runner.rollbackTransaction().catch(discard);
    else discard();
    throw error;
  } finally {
    await runner.release();
  }
}

/** Begins a change: takes the registry's lock, and wakes the gateways once it commits. */
export async function raiseVersion(sql: Sql): Promise<{ version: number; policy: Policy }> {
  return onlyRow(
    await sql.query(
      `UPDATE registry SET version = version + 1 RETURNING version, policy, pg_notify('${registryTopic}', '')`,
    ),
  );
}

export class Registry {
  private lastInLine: Promise<unknown> = Promise.resolve();

  constructor(
    readonly store: DataSource,
    readonly traffic: Traffic,
    private readonly untilInForce: (version: number) => Promise<void>,
  ) {}

  /**
   * Makes one change, and returns once every gateway acts on it. Changes take turns on the registry's
   * row, so versions and ids rise in commit order, and a check made inside one still holds when it commits.
   */
  async change<Result>(work: (change: Change) => Promise<Result>): Promise<Result> {
    const { result, version } = await this.inTurn(async (manager, sql) => {
      const { version, policy } = await raiseVersion(sql);
      return { version, result: await work(new Change(manager, sql, version, policy, this.traffic)) };
    });
    await this.untilInForce(version);
    return result;
  }

  /** Waiting here rather than at the row's lock leaves the pool to the change under way, which may need the view. */
  private inTurn<Result>(work: (manager: EntityManager, sql: Sql) => Promise<Result>): Promise<Result> {
    const deadline = performance.now() + longestWaitForTurnMs;
    const done = this.lastInLine.then(() => {
      if (performance.now() > deadline) throw unavailable('Too many changes await their turn');
      return transact(this.store, 'READ COMMITTED', work);
    });
    this.lastInLine = done.catch(ignore);
    return done;
  }
}

export class Change {
  constructor(
    readonly manager: EntityManager,
    readonly sql: Sql,
    private readonly version: number,
    readonly policy: Policy,
    readonly traffic: Traffic,
  ) {}

  async insert<Row extends Versioned>(
    entity: EntitySchema<Row>,
    fields: Omit<Row, keyof Versioned>,
  ): Promise<Row> {
    const row = { ...fields, version: this.version, createdAt: new Date(), endedAt: null };
    // TypeORM writes the generated id into the row.
    await this.manager.insert<Versioned>(entity, row);
    return row as unknown as Row;
  }

  /** With no fields, this only locks the row and makes views load it again. */
  async update<Row extends Versioned>(
    entity: EntitySchema<Row>,
    row: Row,
    fields: Partial<Row> = {},
  ): Promise<Row> {
    const changed = { ...fields, version: this.version };
    await this.manager.update<Versioned>(entity, row.id, changed);
    return Object.assign(row, changed);
  }

  /** A member that can log in: neither an alliance, the visitor nor the gateway itself. */
  async member(name: string): Promise<Member> {
    const member = await this.memberOrAlliance(name);
    if (member.role === 'alliance')
      throw new QuaysideError('conflict', `${member.name} is an alliance, and this needs a single member`);
    return member;
  }

  async memberOrAlliance(name: string): Promise<Member> {
    const member = await this.manager.findOneBy(Members, { key: nameKey(name), endedAt: IsNull() });
    if (!member || !isRegistered(member)) throw notFound('member', name);
    return member;
  }

  async memberById(id: number): Promise<Member> {
    const member = await this.manager.findOneByOrFail(Members, { id });
    if (member.endedAt) throw notFound('member', member.name);
    return member;
  }

  async channel(name: string): Promise<Channel> {
    const channel = await this.manager.findOneBy(Channels, { key: nameKey(name), endedAt: IsNull() });
    if (!channel) throw notFound('channel', name);
    return channel;
  }

  async requireFreeName(entity: typeof Members | typeof Channels, name: string): Promise<void> {
    if (await this.manager.existsBy<Member | Channel>(entity, { key: nameKey(name), endedAt: IsNull() })) {
      throw new QuaysideError('already_exists', `The name ${JSON.stringify(name)} is taken`);
    }
  }
}

/** Whether it has a mailbox. */
export function isRegistered({ role }: Member): boolean {
  return role !== 'visitor' && role !== 'system';
}
