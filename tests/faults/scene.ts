import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readFile, rm } from 'node:fs/promises';
import { afterEach, expect } from '@jest/globals';
import type { GatewayProcess } from '../../cli/launcher/index.js';
import { connect, type Gateway, type Message } from '../../sdk/index.js';
import { startBriefGateway } from '../support/gateway-process.js';
import { freshEnvironment, password, query, unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';

/** Gateways in processes of their own, which a test may kill or freeze, and a channel to try them with. */
export class Scene {
  readonly gateways: (GatewayProcess & { logFile: string })[] = [];
  readonly channel = unique('channel');
  private readonly clients: Gateway[] = [];
  private readonly logs = mkdtempSync(join(tmpdir(), 'quayside-faults-'));

  constructor(readonly environment: Record<string, string>) {}

  get url() {
    return this.gateways[0].url;
  }

  async addGateway(overrides: Record<string, string> = {}) {
    const logFile = join(this.logs, unique('log'));
    const gateway = Object.assign(await startBriefGateway({ ...this.environment, ...overrides }, logFile), {
      logFile,
    });
    this.gateways.push(gateway);
    return gateway;
  }

  addGateways(count: number) {
    return Promise.all(Array.from({ length: count }, () => this.addGateway()));
  }

  log(gateway: number) {
    return readFile(this.gateways[gateway].logFile, 'utf8');
  }

  async connect(member: string, url: string | string[] = this.url, options: { timeoutMs?: number } = {}) {
    const client = await connect({ url, member, password, ...options });
    this.clients.push(client);
    return client;
  }

  /** Registers `owner` and `reader`, and subscribes the one to the other's channel. */
  async cast(url: string | string[] = this.url) {
    const admin = await this.connect('admin', url);
    for (const name of ['owner', 'reader']) await admin.members.register({ name, password });
    const [owner, reader] = [await this.connect('owner', url), await this.connect('reader', url)];
    await owner.channels.create({ name: this.channel });
    await owner.subscriptions.set(this.channel, 'reader');
    return { admin, owner, reader };
  }

  /** A call to one of the channel's routes. */
  async post(member: string, action: string, body: unknown, url = this.url, headers = {}) {
    const response = await fetch(`${url}/v1/channels/${this.channel}/${action}`, {
      method: 'POST',
      headers: { authorization: `Basic ${btoa(`${member}:${password}`)}`, ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text && JSON.parse(text) };
  }

  query(text: string, values?: unknown[]) {
    return query(this.environment.QUAYSIDE_DATABASE_URL, text, values);
  }

  /** Waits until PostgreSQL knows that the channel's fan-out is confirmed up to a sequence. */
  untilFannedOut(sequence: number) {
    const sql =
      'SELECT confirmed_through::int AS through FROM channel_heads JOIN channels ON id = channel_id WHERE name = $1';
    return eventually(
      async () => expect(await this.query(sql, [this.channel])).toEqual([{ through: sequence }]),
      30_000,
    );
  }

  async queueNames() {
    const [{ prefix, channel, reader }] = await this.query(
      `SELECT 'quayside.' || installation AS prefix, channels.id AS channel, readers.id AS reader
       FROM registry, channels JOIN readers ON channel_id = channels.id JOIN members ON members.id = member_id
       WHERE channels.name = $1 AND members.name = 'reader' ORDER BY readers.id DESC`,
      [this.channel],
    );
    return { owner: `${prefix}.owner.${channel}`, reader: `${prefix}.reader.${reader}` };
  }

  async stop() {
    await Promise.all(this.gateways.map((gateway) => gateway.kill()));
    await Promise.all(this.clients.map((client) => client.close({ timeoutMs: 0 })));
    await rm(this.logs, { recursive: true });
  }
}

/** Returns a function that starts a scene on a new database. Scenes end with their test. */
export function useScenes(servers: () => { amqpUrl?: string; databaseUrl?: string } = () => ({})) {
  const scenes: Scene[] = [];
  afterEach(() => Promise.all(scenes.splice(0).map((scene) => scene.stop())));
  return async (gateways = 1) => {
    const scene = new Scene(await freshEnvironment(servers().amqpUrl, servers().databaseUrl));
    scenes.push(scene);
    await scene.addGateways(gateways);
    return scene;
  };
}

/** The body of a concurrent test, with a scene that ends with it. `afterEach` could not tell whose scene is whose. */
export function inScene<Given extends unknown[]>(
  gateways: number,
  body: (scene: Scene, ...given: Given) => Promise<void>,
) {
  return async (...given: Given) => {
    const scene = new Scene(await freshEnvironment());
    try {
      await scene.addGateways(gateways);
      await body(scene, ...given);
    } finally {
      await scene.stop();
    }
  };
}

export async function collect(client: Gateway, target: Parameters<Gateway['receive']>[0]) {
  const messages: Message[] = [];
  await client.receive(target, (message) => messages.push(message));
  return messages;
}

export function numerals(count: number, from = 0) {
  return Array.from({ length: count }, (_, index) => String(from + index));
}

/** Waits for exactly these bodies, in this order. A repeat is allowed only if it is marked as one. */
export async function expectArrival(messages: Message[], texts: string[], timeoutMs = 30_000) {
  const firstArrivals = () => {
    const seen = new Set<string>();
    return messages.filter(({ id, redelivered }) => !(seen.has(id) && redelivered) && seen.add(id));
  };
  await eventually(() => expect(firstArrivals().length).toBeGreaterThanOrEqual(texts.length), timeoutMs);
  expect(firstArrivals().map((message) => message.text())).toEqual(texts);
}

export function noticesOfType(messages: Message[], type: string) {
  return messages.filter((message) => message.type === type).map((message) => message.json());
}
