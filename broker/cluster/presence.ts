import type { RegistryView } from '../../admin-service/registry/view.js';
import { Database, onlyRow } from '../../platform/database.js';
import type { Log } from '../../platform/log.js';
import { Routine } from '../../platform/routine.js';
import { randomToken } from '../../platform/tokens.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import { ignore, pause } from '../../sdk/protocol/waiting.js';
import type { Rabbit } from '../amqp/rabbit.js';
import { Continuity, type Standing, standingSql } from '../restore/continuity.js';

export interface GatewayAddress {
  id: string;
  address: string;
}

/** A gateway shows nobody a message on a view older than this, so a revocation need never wait longer. */
const freshMs = 3000;

/** This gateway's row in `gateways`: a heartbeat that keeps its leases, and its view, up to date. */
export class Presence {
  readonly self: GatewayAddress;
  readonly continuity: Continuity;
  /** Its own connection, so that a busy pool cannot make the gateway look dead. */
  private readonly database: Database;
  private routine: Routine | undefined;
  private confirmedAt = -Infinity;
  /** Whether this gateway is cut off from RabbitMQ while another is not, and so leaves the work to that one. */
  isSidelined = false;

  constructor(
    databaseUrl: string,
    address: string,
    private readonly view: RegistryView,
    private readonly rabbit: Rabbit,
    private readonly log: Log,
  ) {
    this.self = { id: randomToken(9), address };
    this.database = new Database(databaseUrl, 2, { query_timeout: 2000, connectionTimeoutMillis: 2000 });
    this.continuity = new Continuity(this.database, rabbit.witness, view.state.incarnation, log);
  }

  /** How long ago PostgreSQL last confirmed that the view is complete. */
  get viewAgeMs(): number {
    return performance.now() - this.confirmedAt;
  }

  get isFresh(): boolean {
    return this.viewAgeMs < freshMs;
  }

  requireFresh(): void {
    if (!this.isFresh) throw unavailable('The database cannot be reached');
  }

  async start(): Promise<void> {
    await this.continuity.start();
    // Whoever had this address before is gone, and its leases need not be waited for.
    await this.database.query(
      `DELETE FROM gateways WHERE address = $1 OR seen_at < now() - interval '1 day'`,
      [this.self.address],
    );
    await this.beat();
    this.routine = new Routine('The heartbeat to PostgreSQL', 500, this.log, () => this.beat());
  }

  wake(): void {
    this.routine?.wake();
  }

  /** Returns once every gateway has this version of the registry, or has stopped delivering for lack of it. */
  async untilInForce(version: number): Promise<void> {
    const deadline = performance.now() + freshMs;
    if (this.view.appliedVersion < version) await this.view.refresh();
    for (let waitMs = 2; performance.now() < deadline; waitMs = Math.min(2 * waitMs, 100)) {
      const behind = await this.database.query(
        `SELECT FROM gateways WHERE id <> $1 AND registry_version < $2 AND seen_at > now() - $3 * interval '1 ms'`,
        [this.self.id, version, freshMs],
      );
      if (behind.length === 0) return;
      await pause(waitMs);
    }
  }

  /** Frees this gateway's leases at once. */
  async stop(): Promise<void> {
    await Promise.all([this.routine?.stop(), this.continuity.stop()]);
    await this.database.query('DELETE FROM gateways WHERE id = $1', [this.self.id]).catch(ignore);
    await this.database.close();
  }

  private async beat(): Promise<void> {
    const startedAt = performance.now();
    const reported = this.view.appliedVersion;
    const reachesRabbit = this.rabbit.isReachable();
    const checkStanding = this.continuity.expect();
    const { version, standing, anotherReaches } = onlyRow(
      await this.database.query<{ version: number; standing: Standing; anotherReaches: boolean }>(
        `INSERT INTO gateways VALUES ($1, $2, $3, $4, now())
         ON CONFLICT (id) DO UPDATE SET registry_version = $3, reaches_rabbitmq = $4, seen_at = now()
         RETURNING (SELECT version FROM registry), (SELECT row_to_json(standing) FROM (${standingSql}) AS standing) AS standing,
           EXISTS (SELECT FROM live_gateways WHERE id <> $1 AND reaches_rabbitmq) AS "anotherReaches"`,
        [this.self.id, this.self.address, reported, reachesRabbit],
        'heartbeat',
      ),
    );
    checkStanding(standing);
    if (this.view.appliedVersion < version) await this.view.refresh();
    this.confirmedAt = startedAt;
    this.isSidelined = !reachesRabbit && anotherReaches;
    if (reported < version) this.wake();
  }
}
