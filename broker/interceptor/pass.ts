import type { Slot } from '../../extensions/engine/ledger.js';
import type { Trial } from '../../extensions/engine/trial.js';
import { wake } from '../../extensions/engine/waking.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Core } from '../core.js';
import { Aftermath } from './aftermath.js';
import type { Release } from './due.js';
import type { Head } from './head.js';
import { Judge, type Judgement } from './judge.js';
import { ChannelPlan } from './plan.js';
import type { Precedents } from './precedents.js';
import { release } from './release.js';
import type { Submission } from './submission.js';

/** All that one round is to decide. */
export interface Work {
  submissions: Submission[];
  releases: Release[];
  alarms: Slot[];
  /** Of the readers that synchronous requests among these would go to, those that have a provider. */
  providers: ReadonlySet<number>;
}

export interface Pass {
  plans: ChannelPlan[];
  judge: Judge;
  /** One for each submission, in their order. */
  judgements: (Judgement & { head: Head })[];
}

export interface LaneState {
  head(channelId: number): Head;
  isOnProbation(channelId: number): boolean;
}

/** Plans a round. Nothing in it waits, so the plans see one version of the registry, and it can be made again. */
export function makePass(
  core: Core,
  lane: LaneState,
  trial: Trial,
  work: Work,
  precedents: Precedents,
): Pass {
  const { chains, view } = core;
  const plans = new Map<number, ChannelPlan>();
  const newPlan = (id: number): ChannelPlan => {
    const channel = view.channel(id);
    const situation = {
      channel,
      readers: view.readersOf(id),
      providers: work.providers,
      chain: chains.on(id),
      isOnProbation: lane.isOnProbation(id),
    };
    const gateway = { senderId: view.findMember(noticeSender)?.id ?? 0, sentAt: trial.now };
    return new ChannelPlan(lane.head(id), situation, new Aftermath(channel, gateway));
  };
  const planFor = (id: number): ChannelPlan => {
    const plan = plans.get(id) ?? newPlan(id);
    plans.set(id, plan);
    return plan;
  };

  for (const rows of work.releases) release(core, trial, planFor(rows.channelId), rows);
  const judge = new Judge(view, precedents, trial);
  const judgements = work.submissions.map((submission) => {
    const plan = planFor(submission.channelId);
    return { ...judge.decide(plan, submission), head: plan.head };
  });
  for (const { enabledId, key } of work.alarms) {
    const enablement = chains.enablement(enabledId);
    const { aftermath } = planFor(enablement.channel.id);
    const woken = wake(trial, enablement, key);
    if (woken) aftermath.add(undefined, [woken.effects]);
    if (woken?.failure !== undefined)
      aftermath.fail({ by: enablement.extension.name, reason: woken.failure }, []);
  }
  return { plans: [...plans.values()], judge, judgements };
}
