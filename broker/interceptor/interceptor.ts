import { LRUCache } from 'lru-cache';
import { writeAccess } from '../../admin-service/registry/rights.js';
import { type Surroundings, Trial } from '../../extensions/engine/trial.js';
import { sum } from '../../sdk/protocol/batch.js';
import type { Lease } from '../cluster/lease.js';
import type { Core } from '../core.js';
import { loadAlarms } from '../extensions/state.js';
import { surroundingsOf } from '../extensions/surroundings.js';
import type { Providers } from '../replies/providers.js';
import { needsProvider } from '../replies/ways.js';
import { commit } from './commit.js';
import { loadDue } from './due.js';
import type { FanOut } from './fan-out.js';
import { type Head, isWaiting, loadHeads } from './head.js';
import type { JournalWriter } from './journal-writer.js';
import { Allowance, Portion } from './pace.js';
import { makePass, type Pass, type Work } from './pass.js';
import { copyOf, loadPrecedents } from './precedents.js';
import type { Taker } from './shortcut.js';
import { isFromProducer, type Submission } from './submission.js';

export interface Round extends Pick<Pass, 'judgements' | 'plans'> {
  /** Whether more may be due. */
  due: Due;
  sawNew: boolean;
}

/** What in PostgreSQL waits for a lane: pending rows, and keys of extensions' state whose time has come. */
export interface Due {
  rows: boolean;
  alarms: boolean;
}

/** What all of a gateway's lanes have in common. */
export interface LaneCommons {
  providers: Providers;
  writer: JournalWriter;
  takers: ReadonlyMap<number, Taker>;
}

/** Numbers a lane's messages: each round decides what has come in, and commits that to the journal once. */
export class Interceptor {
  private readonly heads = new Map<number, Head>();
  /** Heads with messages whose confirmation PostgreSQL does not know of yet. */
  readonly unsettled = new Set<Head>();
  readonly portion = new Portion();
  private readonly allowance = new Allowance();
  private readonly surroundings: Surroundings;
  private readonly nextNumbers = new LRUCache<string, number>({ maxSize: 10_000, sizeCalculation: () => 1 });

  constructor(
    private readonly core: Core,
    private readonly lease: Lease,
    private readonly fanOut: FanOut,
    private readonly commons: LaneCommons,
  ) {
    this.surroundings = surroundingsOf(core);
  }

  get hasConfirmsToStore(): boolean {
    for (const head of this.unsettled) if (head.confirmed.through > head.storedThrough) return true;
    return false;
  }

  async load(which: Parameters<typeof loadHeads>[1]): Promise<void> {
    for (const head of await loadHeads(this.core.database, which)) {
      if (this.heads.has(head.channelId)) continue;
      this.heads.set(head.channelId, head);
      if (head.storedThrough < head.lastSequence) this.unsettled.add(head);
    }
  }

  head(channelId: number): Head {
    const head = this.heads.get(channelId);
    if (!head) throw new Error(`Channel ${channelId} has no head`);
    return head;
  }

  /** A head that is loaded later finds this out for itself. */
  noteWaiting(channelId: number, senderId: number): void {
    this.heads.get(channelId)?.waitingSenders.add(senderId);
  }

  isOnProbation(channelId: number): boolean {
    return this.fanOut.isOnProbation(channelId);
  }

  /** Plans and commits; and does so again, with the findings so far, if what the plans rest on has changed meanwhile. */
  async round(submissions: Submission[], due: Due): Promise<Round> {
    const trial = new Trial(this.surroundings);
    for (;;) {
      const rows = await this.loadDue(due, trial);
      const work = { submissions, ...rows, providers: await this.findProviders(submissions, rows.releases) };
      const pass = await this.plan(trial, work);
      if (!(await this.commit(pass, trial))) continue;

      for (const { stream } of submissions.filter(isFromProducer))
        this.nextNumbers.set(stream, pass.judge.precedents.nextNumbers.get(stream));
      const released = sum(work.releases.map(({ positions }) => positions.length));
      this.allowance.spend(
        sum(pass.plans.map((plan) => plan.released.filter(({ sequence }) => sequence !== null).length)),
      );
      this.portion.adapt(
        released + work.alarms.length + sum(submissions.map(({ sizes }) => sizes.length)),
        trial.spentMs,
      );
      return {
        ...pass,
        due: { rows: released > 0, alarms: work.alarms.length > 0 },
        sawNew: pass.judge.sawNew,
      };
    }
  }

  private async loadDue(due: Due, { now }: Trial): Promise<Pick<Work, 'releases' | 'alarms'>> {
    const { chains, database, view } = this.core;
    const lane = this.lease.key;
    const { hasSteps, traits } = chains.on(lane);
    const paced = traits.perSecond === undefined ? Infinity : this.allowance.available(traits.perSecond);
    const most = Math.min(paced, hasSteps ? this.portion.size : Infinity);
    const releases = due.rows && most > 0 ? await loadDue(database, lane, most) : [];
    const alarms = due.alarms ? await loadAlarms(database, lane, now, this.portion.size) : [];
    if (releases.length + alarms.length > 0) await view.catchUp();
    return { releases, alarms };
  }

  private async findProviders(submissions: Submission[], releases: Work['releases']): Promise<Set<number>> {
    const asked = new Set<number>();
    for (const { channelId, headers } of submissions) if (headers.some(needsProvider)) asked.add(channelId);
    for (const { channelId, batch } of releases) if (batch.headers.some(needsProvider)) asked.add(channelId);
    return this.commons.providers.among(
      [...asked].flatMap((channelId) => this.core.view.readersOf(channelId)),
    );
  }

  private async plan(trial: Trial, work: Work): Promise<Pass> {
    const { chains, database, view } = this.core;
    const { submissions, releases, alarms } = work;
    const channelIds = [
      ...new Set([
        ...[...releases, ...submissions].map(({ channelId }) => channelId),
        ...alarms.map(({ enabledId }) => chains.enablement(enabledId).channel.id),
      ]),
    ];
    const unknown = channelIds.filter((id) => !this.heads.has(id));
    if (unknown.length > 0) await this.load({ channelIds: unknown });
    await this.forgetSendersNoLongerWaiting(submissions);
    const precedents = await loadPrecedents(database, submissions, (stream) => this.nextNumbers.get(stream));
    const isUnbound = (id: number): boolean => !this.fanOut.isBound(id, view.readersOf(id));
    for (;;) {
      for (let id = channelIds.find(isUnbound); id !== undefined; id = channelIds.find(isUnbound))
        await this.fanOut.bind(this.head(id));
      const pass = trial.pass(() => makePass(this.core, this, trial, work, copyOf(precedents)));
      if (await trial.lacksNothing()) return pass;
    }
  }

  private async commit({ plans, judge }: Pass, { ledger }: Trial): Promise<boolean> {
    const lastSequences = new Map(plans.map((plan) => [plan.head, plan.lastSequence]));
    const heads = [...new Set([...lastSequences.keys(), ...this.unsettled])].map((head) => {
      const last = lastSequences.get(head) ?? head.lastSequence;
      return { head, channelId: head.channelId, last, confirmed: head.confirmed.through };
    });
    if (heads.length === 0) return true;
    const keys = [...judge.newKeys.values()];
    if (!(await commit(this.core, this.commons.writer, { lease: this.lease, plans, keys, heads, ledger })))
      return false;

    for (const { head, last, confirmed } of heads) {
      head.lastSequence = last;
      head.storedThrough = confirmed;
      if (confirmed < last) this.unsettled.add(head);
      else this.unsettled.delete(head);
    }
    for (const { head, waiting } of plans)
      for (const { batch } of waiting) head.waitingSenders.add(batch.senderId);
    return true;
  }

  /** Held messages leave by the owner's decision, on any gateway; so this asks, but only when the answer matters. */
  private async forgetSendersNoLongerWaiting(submissions: Submission[]): Promise<void> {
    const { chains, database, view } = this.core;
    const asked = new Set<string>();
    for (const { channelId, senderId } of submissions) {
      const { waitingSenders } = this.head(channelId);
      if (!waitingSenders.has(senderId) || asked.has(`${channelId} ${senderId}`)) continue;
      asked.add(`${channelId} ${senderId}`);
      const access = writeAccess(
        view.channel(channelId),
        view.member(senderId),
        view.subscription(channelId, senderId),
      );
      const mayPass = access === 'direct' || chains.on(channelId).hasSteps;
      if (mayPass && !(await isWaiting(database, channelId, senderId))) waitingSenders.delete(senderId);
    }
  }
}
