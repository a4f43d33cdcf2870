import { LRUCache } from 'lru-cache';
import { writeAccess } from '../../admin-service/registry/rights.js';
import type { Lease } from '../cluster/lease.js';
import type { Core } from '../core.js';
import { Admission } from './admission.js';
import { commit } from './commit.js';
import { loadDue, type Release } from './due.js';
import type { FanOut } from './fan-out.js';
import { type Head, isWaiting, loadHeads } from './head.js';
import { Judge, type Judgement } from './judge.js';
import { ChannelPlan } from './plan.js';
import { loadPrecedents } from './precedents.js';
import { VersionedState } from './state.js';
import type { Submission } from './submission.js';

export interface Round {
  /** One for each submission, in their order. */
  judgements: (Judgement & { head: Head })[];
  plans: ChannelPlan[];
  releasedAny: boolean;
  sawNew: boolean;
}

/** Numbers a lane's messages: each round decides what has come in, and commits that to the journal once. */
export class Interceptor {
  private readonly heads = new Map<number, Head>();
  /** Heads with messages whose confirmation PostgreSQL does not know of yet. */
  readonly unsettled = new Set<Head>();
  private readonly state = new VersionedState();
  private readonly nextNumbers = new LRUCache<string, number>({ maxSize: 10_000, sizeCalculation: () => 1 });

  constructor(
    private readonly core: Core,
    private readonly lease: Lease,
    private readonly fanOut: FanOut,
  ) {}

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

  async round(submissions: Submission[], withDueRows: boolean): Promise<Round> {
    for (;;) {
      const round = await this.attempt(submissions, withDueRows ? await this.loadDue() : []);
      if (round) return round;
    }
  }

  private async loadDue(): Promise<Release[]> {
    const releases = await loadDue(this.core.database, this.lease.key);
    if (releases.length > 0) await this.core.view.catchUp();
    return releases;
  }

  /** Undefined if the registry or extension state changed meanwhile. */
  private async attempt(submissions: Submission[], releases: Release[]): Promise<Round | undefined> {
    const { database, view } = this.core;
    const channelIds = [...new Set([...releases, ...submissions].map(({ channelId }) => channelId))];
    const unknown = channelIds.filter((id) => !this.heads.has(id));
    if (unknown.length > 0) await this.load({ channelIds: unknown });
    await this.forgetSendersNoLongerWaiting(submissions);
    const precedents = await loadPrecedents(database, submissions, (stream) => this.nextNumbers.get(stream));
    const isUnbound = (id: number): boolean => !this.fanOut.isBound(id, view.readersOf(id));
    for (let id = channelIds.find(isUnbound); id !== undefined; id = channelIds.find(isUnbound))
      await this.fanOut.bind(this.head(id));

    // From here to the commit nothing waits, so the plans see one version of the registry.
    const plans = new Map<number, ChannelPlan>();
    const planFor = (id: number): ChannelPlan => {
      const plan =
        plans.get(id) ??
        new ChannelPlan(this.head(id), view.channel(id), view.readersOf(id), this.fanOut.isOnProbation(id));
      plans.set(id, plan);
      return plan;
    };
    for (const release of releases) planFor(release.channelId).release(release);
    const admissionTo = (channel: string): Admission =>
      new Admission(channel, this.core.steps, this.state, precedents.attachments);
    const judge = new Judge(view, precedents, admissionTo);
    const judgements = submissions.map((submission) => {
      const plan = planFor(submission.channelId);
      return { ...judge.decide(plan, submission), head: plan.head };
    });

    if (!(await this.commit([...plans.values()], judge))) return undefined;
    for (const [stream, next] of precedents.nextNumbers) this.nextNumbers.set(stream, next);
    return { judgements, plans: [...plans.values()], releasedAny: releases.length > 0, sawNew: judge.sawNew };
  }

  private async commit(plans: ChannelPlan[], judge: Judge): Promise<boolean> {
    const lastSequences = new Map(plans.map((plan) => [plan.head, plan.lastSequence]));
    const heads = [...new Set([...lastSequences.keys(), ...this.unsettled])].map((head) => {
      const last = lastSequences.get(head) ?? head.lastSequence;
      return { head, channelId: head.channelId, last, confirmed: head.confirmed.through };
    });
    if (heads.length === 0) return true;
    const { lease, state } = this;
    const isCommitted = await commit(this.core, { lease, plans, keys: judge.newKeys, heads, state });
    state.endAttempt(isCommitted);
    if (!isCommitted) return false;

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
    const { database, view } = this.core;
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
      if (access === 'direct' && !(await isWaiting(database, channelId, senderId)))
        waitingSenders.delete(senderId);
    }
  }
}
