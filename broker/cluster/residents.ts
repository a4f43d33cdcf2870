import { LRUCache } from 'lru-cache';
import { Routine } from '../../platform/routine.js';
import { isRetryable, unavailable } from '../../sdk/protocol/errors.js';
import { ignore, pause } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import { acquire, heldKeys, type Lease, release } from './lease.js';
import type { GatewayAddress } from './presence.js';

/**
 * A worker that runs under a lease. It keeps nothing that PostgreSQL and RabbitMQ cannot give back,
 * so its answer to any fault is to stop; the next call for it starts a new one.
 */
export interface Resident<Calls> {
  readonly lease: Lease;
  /** What any gateway can ask of it. */
  readonly calls: Calls;
  readonly isStopped: boolean;
  readonly isIdle: boolean;
  stop(): void;
}

type CallTable<Calls> = Record<keyof Calls, (input: never, signal?: AbortSignal) => unknown>;

/** After this long without a heartbeat, other gateways may take this one's leases (see `live_gateways`). */
const leaseMs = 5000;
const failoverMs = 10_000;

/** The workers of one kind on this gateway, and the way to those on others. */
export class Residents<Calls extends CallTable<Calls>, Worker extends Resident<Calls>> {
  private readonly workers = new Map<number, Worker>();
  private readonly changing = new Map<number, Promise<unknown>>();
  private readonly elsewhere = new LRUCache<number, GatewayAddress>({ max: 50_000, ttl: 1000 });
  private readonly leaseCheck: Routine;
  private readonly tidying = setInterval(() => this.tidy(), 1000);
  private closed = false;

  constructor(
    private readonly core: Core,
    private readonly kind: Lease['kind'],
    private readonly start: (lease: Lease) => Worker | Promise<Worker>,
  ) {
    this.leaseCheck = new Routine(`Checking ${kind} leases`, 2000, core.log, () => this.stopOusted());
    core.peers.handle(kind, async (call: { key: number; name: keyof Calls; input: never }, signal) => {
      const worker = await this.locate(call.key);
      if ('address' in worker) throw unavailable('Another gateway has taken over');
      return worker.calls[call.name](call.input, signal);
    });
  }

  get running(): Worker[] {
    return [...this.workers.values()].filter((worker) => !worker.isStopped);
  }

  here(key: number): Worker | undefined {
    const worker = this.workers.get(key);
    return worker?.isStopped ? undefined : worker;
  }

  /** The worker on this gateway, started if nobody holds its lease; or else the gateway that does. */
  async locate(key: number): Promise<Worker | GatewayAddress> {
    for (;;) {
      if (this.closed) throw unavailable('The gateway is stopping');
      const found = this.here(key) ?? this.elsewhere.get(key);
      if (found) return found;
      await (this.changing.get(key) ?? this.track(key, this.startOrFind(key)));
    }
  }

  /** Calls the worker wherever it is, and waits out a failover. The call may then be made twice. */
  async call<Name extends keyof Calls>(
    key: number,
    name: Name,
    input: Parameters<Calls[Name]>[0],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<Calls[Name]>>> {
    const deadline = performance.now() + failoverMs;
    for (;;) {
      const found = await this.locate(key);
      try {
        const holder = 'address' in found ? found : this.core.presence.self;
        return await this.core.peers.call(holder, this.kind, { key, name, input }, signal);
      } catch (error) {
        if (!isRetryable(error) || signal?.aborted || performance.now() > deadline) throw error;
        this.forget(key);
        await pause(200);
      }
    }
  }

  forget(key: number): void {
    this.elsewhere.delete(key);
  }

  /** Stops the worker, and lets any gateway have its lease. */
  async release(worker: Worker): Promise<void> {
    worker.stop();
    if (this.workers.get(worker.lease.key) !== worker) return;
    this.workers.delete(worker.lease.key);
    await this.track(worker.lease.key, release(this.core.database, worker.lease).catch(ignore));
  }

  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.tidying);
    for (const worker of this.running) worker.stop();
    await Promise.allSettled([this.leaseCheck.stop(), ...this.changing.values()]);
  }

  private track(key: number, change: Promise<unknown>): Promise<unknown> {
    const tracked = change.finally(() => this.changing.get(key) === tracked && this.changing.delete(key));
    this.changing.set(key, tracked);
    return tracked;
  }

  private async startOrFind(key: number): Promise<void> {
    this.core.presence.requireFresh();
    const found = await acquire(this.core.database, this.kind, key, this.core.presence.self.id);
    if (!found) {
      // Either another gateway was quicker, or this one may not hold leases and must wait for one that may.
      if (this.core.presence.isSidelined) throw unavailable('RabbitMQ cannot be reached');
      return pause(20);
    }
    if ('address' in found) {
      this.elsewhere.set(key, found);
      return;
    }
    const worker = await this.start(found);
    this.workers.set(key, worker);
    if (this.closed || worker.isStopped) {
      worker.stop();
      throw unavailable('The work was interrupted');
    }
  }

  /** A worker that may have lost its lease must also let go of its queue, or its successor gets nothing. */
  private tidy(): void {
    const mayBeOusted = this.core.presence.viewAgeMs > leaseMs || this.core.presence.isSidelined;
    for (const [key, worker] of this.workers) {
      if (mayBeOusted) worker.stop();
      if (worker.isStopped) this.workers.delete(key);
      else if (worker.isIdle) void this.release(worker);
    }
  }

  private async stopOusted(): Promise<void> {
    const workers = this.running;
    if (workers.length === 0) return;
    const held = await heldKeys(this.core.database, this.kind, this.core.presence.self.id);
    for (const worker of workers) if (!held.has(worker.lease.key)) worker.stop();
  }
}
