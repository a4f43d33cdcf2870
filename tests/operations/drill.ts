import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { portChooser } from '../../cli/launcher/ports.js';
import { startBriefGateway } from '../support/gateway-process.js';
import { freshEnvironment, query, System } from '../support/system.js';

const page = readFileSync('docs/operations.md', 'utf8');
const onServer = (text: string) => query(process.env.TEST_DATABASE_URL!, text);

/** Runs the built command. `child` is its process. */
export function quayside(environment: Record<string, string>, ...args: string[]) {
  const env = { PATH: process.env.PATH, ...environment };
  const running = promisify(execFile)(process.execPath, [resolve('dist/cli/main.js'), ...args], { env });
  const ended = running.then(
    (output) => ({ code: 0, ...output }),
    ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
  );
  return Object.assign(ended, { child: running.child });
}

/** An installation that is backed up and restored, and whose gateway keeps its address, so that clients can stay. */
export class Drill extends System {
  private readonly folder = mkdtempSync(join(tmpdir(), 'quayside-drill-'));
  private readonly logFile = join(this.folder, 'gateway.log');
  /** Ends the latest gateway with SIGKILL. */
  killGateway!: () => Promise<void>;

  static async run(story: (drill: Drill) => Promise<void>) {
    const drill = new Drill();
    try {
      await drill.start({ ...(await freshEnvironment()), QUAYSIDE_PORT: String(await portChooser()()) });
      await story(drill);
    } finally {
      await drill.stop();
      await rm(drill.folder, { recursive: true });
    }
  }

  get databaseName() {
    return new URL(this.environment.QUAYSIDE_DATABASE_URL).pathname.slice(1);
  }

  /** In a process of its own, so that the drills of one file do not hold up each other's gateways. */
  async addGateway(overrides = {}) {
    const gateway = await startBriefGateway({ ...this.environment, ...overrides }, this.logFile);
    this.gateways.push(gateway);
    this.killGateway = () => gateway.kill();
    return gateway;
  }

  log() {
    return readFile(this.logFile, 'utf8');
  }

  async stopGateways() {
    await Promise.all(this.gateways.map((gateway) => gateway.stop()));
  }

  backUp() {
    return this.asThePageSays('pg_dump');
  }

  /** Loads the backup into a new database, and returns the settings with that one. */
  async load() {
    const { QUAYSIDE_DATABASE_URL } = await freshEnvironment();
    const environment = { ...this.environment, QUAYSIDE_DATABASE_URL };
    await this.asThePageSays('pg_restore', environment);
    return environment;
  }

  async restore(...options: string[]) {
    const { code, stdout, stderr } = await quayside(this.environment, 'restore', '--json', ...options);
    if (code !== 0) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  async loseDatabase() {
    await onServer(`DROP DATABASE ${this.databaseName} WITH (FORCE)`);
  }

  /** A copy of the files, as a snapshot or a base backup is. Nothing in it shows that it is one. */
  async snapshot() {
    await onServer(`CREATE DATABASE ${this.databaseName}_snapshot TEMPLATE ${this.databaseName}`);
  }

  async revertToSnapshot() {
    await this.loseDatabase();
    await onServer(`ALTER DATABASE ${this.databaseName}_snapshot RENAME TO ${this.databaseName}`);
  }

  private async asThePageSays(program: string, environment = this.environment) {
    const line = page.split('\n').find((text) => text.startsWith(`${program} `))!;
    const [{ setting }] = await onServer(`SELECT setting FROM pg_config WHERE name = 'BINDIR'`);
    const env = { ...environment, PATH: `${setting}:${process.env.PATH}` };
    await promisify(execFile)('sh', ['-c', line], { env, cwd: this.folder });
  }
}
