/* Starts the gateway, and for each agency a database, a program and a relay. */
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import pg from 'pg';
import { bareEnvironment } from '../../cli/launcher/command.js';
import { builtProgram, startGatewayProcess } from '../../cli/launcher/gateway-process.js';
import type { ServerProcess, Servers } from '../../cli/launcher/index.js';
import { LocalServer } from '../../cli/launcher/local-server.js';
import { relayProcess } from '../../cli/launcher/relay-process.js';
import { connect } from '../../sdk/index.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Books } from './books.js';

export type Ground = Pick<Servers, 'amqpUrl' | 'databaseUrl' | 'postgres'>;

const agencies = ['treasury', 'pensions'] as const;

export class Parties {
  readonly processes = new Map<string, ServerProcess>();
  readonly books: Books;
  private readonly password = randomUUID();

  constructor(
    private readonly ground: Ground,
    private readonly logs: string,
  ) {
    const open = (name: string): pg.Pool =>
      new pg.Pool({ connectionString: this.databaseUrlOf(name) }).on('error', ignore);
    this.books = { treasury: open('treasury'), pensions: open('pensions') };
  }

  /** Leaves the gateway running, and the agencies' processes ready to start. */
  async prepare(): Promise<void> {
    const { ground, password, processes } = this;
    const server = new pg.Pool({ connectionString: ground.databaseUrl });
    for (const name of agencies) await server.query(`CREATE DATABASE ${name}`);
    await server.end();

    const settings = {
      QUAYSIDE_AMQP_URL: ground.amqpUrl,
      QUAYSIDE_DATABASE_URL: ground.databaseUrl,
      QUAYSIDE_ADMIN_PASSWORD: password,
      QUAYSIDE_SECRET_KEY: randomUUID(),
    };
    const gateway = await startGatewayProcess(settings, join(this.logs, 'gateway.log'));
    processes.set('the gateway', gateway).set('PostgreSQL', ground.postgres);
    await this.enrol(gateway.url);
    for (const name of agencies) {
      const access = {
        QUAYSIDE_URL: gateway.url,
        QUAYSIDE_MEMBER: name,
        QUAYSIDE_PASSWORD: password,
        QUAYSIDE_OUTBOX_URL: this.databaseUrlOf(name),
      };
      processes.set(name, this.programOf(name, access));
      processes.set(`the relay of ${name}`, relayProcess(access, join(this.logs, `${name}-relay.log`)));
    }
  }

  /** PostgreSQL is left to whoever started it. */
  async stop(): Promise<void> {
    const own = [...this.processes.values()].filter((process) => process !== this.ground.postgres);
    await Promise.all([
      ...own.map((process) => process.kill()),
      ...agencies.map((name) => this.books[name].end()),
    ]);
  }

  private async enrol(url: string): Promise<void> {
    const { password } = this;
    const admin = await connect({ url, member: 'admin', password });
    for (const name of agencies) await admin.members.register({ name, password });
    const treasury = await connect({ url, member: 'treasury', password });
    await treasury.channels.create({ name: 'transfers' });
    await treasury.subscriptions.set('transfers', 'pensions');
    await Promise.all([admin.close(), treasury.close()]);
  }

  private programOf(name: string, settings: Record<string, string>): LocalServer {
    const program = join(builtProgram, `../../examples/transfers/${name}.js`);
    return new LocalServer({
      name,
      command: { file: process.execPath, args: [program], env: { ...bareEnvironment(), ...settings } },
      logFile: join(this.logs, `${name}.log`),
      readyLine: 'The agency is open',
      stopSignal: 'SIGTERM',
    });
  }

  private databaseUrlOf(name: string): string {
    return Object.assign(new URL(this.ground.databaseUrl), { pathname: name }).href;
  }
}
