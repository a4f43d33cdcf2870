import { LRUCache } from 'lru-cache';
import { Routine } from '../../platform/routine.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import type { Collection } from '../../sdk/protocol/operations.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import { ignore, within } from '../../sdk/protocol/waiting.js';
import type { Queue } from '../amqp/topology.js';
import { Residents } from '../cluster/residents.js';
import type { Core } from '../core.js';
import { prove } from '../journal/proven-queues.js';
import { Providers } from '../replies/providers.js';
import type { Due } from './interceptor.js';
import { JournalWriter } from './journal-writer.js';
import { Lane } from './lane.js';
import type { Taker } from './shortcut.js';
import { laneOf } from './submission.js';

/** Sees to it that every lane with work to do is running, on this gateway or another. */
export class Lanes {
  readonly providers: Providers;
  readonly takers = new Map<number, Taker>();
  private readonly residents: Residents<Lane['calls'], Lane>;
  private readonly sweeping: Routine;
  private readonly touched = new LRUCache<number, true>({ max: 10_000, ttl: 1000 });
  /** Lanes that were sent to while they could not be started. */
  private readonly wanted = new Set<number>();
  private readonly toProve = new Set<number>();

  constructor(private readonly core: Core) {
    this.providers = new Providers(core);
    const commons = {
      providers: this.providers,
      takers: this.takers,
      writer: new JournalWriter(core.database),
    };
    const suspects = new Map<number, Queue[]>();
    this.residents = new Residents(core, 'lane', (lease) => {
      const ofLane = suspects.get(lease.key) ?? [];
      suspects.set(lease.key, ofLane);
      return new Lane(core, lease, commons, ofLane);
    });
    this.sweeping = new Routine('Looking for lanes with work', 1000, core.log, () => this.sweep());
  }

  /** For whoever has put a parcel into an owner queue, or found one there. */
  ensure(lane: number): void {
    const running = this.residents.here(lane);
    running?.calls.touch();
    if (running || this.touched.has(lane)) return;
    this.touched.set(lane, true);
    this.residents.call(lane, 'touch', undefined).catch(() => this.wanted.add(lane));
  }

  epochHere(lane: number): number | undefined {
    return this.residents.here(lane)?.lease.epoch;
  }

  /** Records that an owner queue is trusted with messages; once PostgreSQL is back, if it is away. False if it cannot be. */
  async trust(lane: number): Promise<boolean> {
    const { database, presence, rabbit } = this.core;
    const proving = presence.isFresh
      ? prove(database, [rabbit.topology.ownerQueue(lane)]).catch(ignore)
      : undefined;
    const isProven = await within(1000, Promise.resolve(proving), ignore);
    if (isProven === undefined) this.toProve.add(lane);
    return isProven ?? true;
  }

  /** Has a channel's interceptor tell its readers how far they should have got. */
  announce(channelId: number): Promise<void> {
    return this.residents.call(laneOf(this.core.view.channel(channelId)), 'announce', channelId);
  }

  expectRows(channelId: number, senderId: number): Promise<void> {
    return this.residents.call(laneOf(this.core.view.channel(channelId)), 'expectRows', {
      channelId,
      senderId,
    });
  }

  /** The replies that wait for one of a member's callers, from the lane of its mailbox. */
  async collect(memberId: number, collection: Collection): Promise<Batch[]> {
    const { view } = this.core;
    const mailbox = view.channelNamed(mailboxName(view.member(memberId).name));
    return (await this.residents.call(laneOf(mailbox), 'collect', { ...collection, channelId: mailbox.id }))
      .batches;
  }

  wake(): void {
    this.sweeping.wake();
  }

  async close(): Promise<void> {
    await Promise.all([this.sweeping.stop(), this.residents.close()]);
  }

  /** Finds lanes with due pending rows or alarms, and lanes whose interceptor has stopped or whose gateway has died. */
  private async sweep(): Promise<void> {
    const lanes = await this.core.database.query<Due & { lane: number }>(
      `SELECT lane, bool_or(due = 'rows') AS rows, bool_or(due = 'alarms') AS alarms FROM (
         SELECT key AS lane, 'nothing' AS due FROM leases WHERE kind = 'lane' AND gateway_id IS NOT NULL
         UNION ALL SELECT lane, 'rows' FROM channel_heads
           WHERE channel_id IN (SELECT channels_with_due_rows())
         UNION ALL SELECT lane, 'alarms' FROM channel_heads JOIN enabled_extensions USING (channel_id)
           WHERE id IN (SELECT enabled_id FROM extension_state WHERE wake_at <= now())
       ) AS work
       WHERE lane NOT IN (SELECT key FROM leases JOIN live_gateways ON id = gateway_id WHERE kind = 'lane' AND id <> $1)
       GROUP BY lane ORDER BY random()`,
      [this.core.presence.self.id],
      'lanes with work',
    );
    const { database, rabbit } = this.core;
    for (const lane of this.toProve) {
      await prove(database, [rabbit.topology.ownerQueue(lane)]);
      this.toProve.delete(lane);
    }
    for (const { lane, ...due } of lanes) this.residents.here(lane)?.expectDue(due);
    const stopped = lanes.filter(({ lane }) => !this.residents.here(lane));
    if (stopped.length + this.wanted.size === 0) return;
    await rabbit.check();
    for (const { lane } of stopped) {
      this.residents.forget(lane);
      await this.residents.locate(lane).catch(ignore);
    }
    for (const lane of [...this.wanted]) {
      this.wanted.delete(lane);
      this.touched.delete(lane);
      this.ensure(lane);
    }
  }
}
