import { writeAccess } from '../../admin-service/registry/rights.js';
import type { Enablement } from '../../extensions/engine/enablement.js';
import type { Trial } from '../../extensions/engine/trial.js';
import { headerAt } from '../../sdk/protocol/batch.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import type { Core } from '../core.js';
import { rejection } from '../journal/entry.js';
import { Course } from './course.js';
import type { Release } from './due.js';
import type { ChannelPlan } from './plan.js';
import { published, type Ruling, Runs } from './ruling.js';

/** Cycles are refused when saved, but a channel that is created anew under an old name can still close one. */
const mostHops = 16;

/** Decides pending rows whose time has come, from the stage that each has reached. */
export function release({ chains, view }: Core, trial: Trial, plan: ChannelPlan, rows: Release): void {
  const { batch, positions, stage, enabledId, isBehind, isNew, priority } = rows;
  const { channel } = plan;
  let obstacle = plan.obstacle(batch);
  if (batch.redrivenTo !== undefined) {
    // These have passed every step before. If their reader has gone, so have they.
    if (obstacle) plan.released.push(...positions.map((position) => ({ position, sequence: null })));
    else plan.enter({ start: 0, received: batch, revised: batch, fate: published }, { positions, isNew });
    return;
  }

  const carrier = enabledId === null ? undefined : chains.enablement(enabledId);
  const actor = carrier && (stage === 'inflow' || stage === 'arrival') && view.member(carrier.owner.id);
  const access = actor ? writeAccess(channel, actor, view.subscription(channel.id, actor.id)) : 'direct';
  if (carrier && access === 'none') obstacle ??= lapse(carrier, channel.name);
  const refusal = (outcome: Outcome): Ruling => ({
    status: 'rejected',
    outcome,
    alsoTell: carrier?.owner.id,
  });
  const refused = obstacle && refusal(obstacle);
  const course = new Course(trial, plan, batch, {
    stage,
    isModerated: access === 'moderated',
    released: { isBehind, priority },
    carrier,
  });
  const runs = new Runs(batch, (run) =>
    plan.enter(run, { positions: positions.slice(run.start, run.start + run.received.sizes.length), isNew }),
  );
  positions.forEach((_position, index) => {
    const isCircling = (headerAt(batch, index).marks?.via?.hops ?? 0) > mostHops;
    const circling = isCircling
      ? refusal(rejection(1, 'channel', `The message has passed more than ${mostHops} channels`))
      : undefined;
    runs.add(refused ?? circling ?? course.decide(index));
  });
  runs.end();
}

function lapse({ owner, extension }: Enablement, channel: string): Outcome {
  return rejection(
    1,
    'rights',
    `${owner.name}, whose ${extension.name} passed the message on, may not write to ${channel}`,
  );
}
