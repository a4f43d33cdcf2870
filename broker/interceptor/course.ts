import { passedOn } from '../../extensions/engine/content.js';
import type { Dispatch, Effects } from '../../extensions/engine/context.js';
import type { Enablement } from '../../extensions/engine/enablement.js';
import { Passage, type Stop } from '../../extensions/engine/passage.js';
import type { Trial } from '../../extensions/engine/trial.js';
import { type Batch, headerAt, sliceBatch } from '../../sdk/protocol/batch.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import type { Header } from '../../sdk/protocol/header.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import { rejection } from '../journal/entry.js';
import type { PendingStage, Terms } from '../journal/pending.js';
import { unanswered } from '../replies/failures.js';
import { divide, needsProvider, withoutCaller } from '../replies/ways.js';
import type { Release } from './due.js';
import type { ChannelPlan } from './plan.js';
import { published, type Ruling } from './ruling.js';

/** Where messages stand when they reach the interceptor. */
export interface Standing {
  stage: PendingStage;
  /** Whether their right leaves the last word to the owner. */
  isModerated: boolean;
  /** For messages from pending rows, which have had their turn in the channel's pace. */
  released?: Pick<Release, 'isBehind' | 'priority'>;
  /** The extension of another channel that has passed them on, if one has. */
  carrier?: Enablement;
}

const awaitingOwner: Ruling = { status: 'held', terms: { approved: false } };
const relayed: Ruling = { status: 'relayed' };
const awaitingTurn: Ruling = { status: 'held', terms: { approved: true } };

/** Takes the messages of one batch through a channel's admit steps, its moderation and its publish steps. */
export class Course {
  private readonly sentAt: string;
  /** The copies of the message in hand that other channels' extensions take. */
  private tapped: Dispatch[] = [];
  private bodies: Buffer[] | undefined;

  constructor(
    private readonly trial: Trial,
    private readonly plan: ChannelPlan,
    private readonly batch: Batch,
    private readonly standing: Standing,
  ) {
    this.sentAt = plan.chain.hasSteps || standing.carrier ? new Date(batch.sentAt).toISOString() : '';
  }

  decide(index: number): Ruling {
    const { plan, batch, standing } = this;
    const ruling = this.rule(index);
    // A message with a time of its own stands aside; any other keeps its sender's later ones behind it.
    if ('terms' in ruling && (!ruling.terms.approved || ruling.terms.notBefore === undefined))
      plan.waitingSenders.add(batch.senderId);
    if ('terms' in ruling && !ruling.terms.approved) plan.undecidedSenders.add(batch.senderId);
    if ('terms' in ruling && standing.carrier)
      return { ...ruling, terms: { ...ruling.terms, enabledId: standing.carrier.id } };
    if (ruling.status === 'rejected' && standing.carrier)
      return { ...ruling, alsoTell: standing.carrier.owner.id };
    const isAwaited = ruling.status === 'published' && headerAt(batch, index).reply?.address !== undefined;
    if (!isAwaited || standing.stage === 'numbering') return ruling;
    return ruling === published ? relayed : { ...ruling, status: 'relayed' };
  }

  private rule(index: number): Ruling {
    const { plan, batch, standing } = this;
    const header = headerAt(batch, index);
    if (standing.stage === 'numbering' || standing.stage === 'committed') return published;
    if (asksForScheduling(header) && !standing.released && !plan.chain.traits.isScheduled) {
      const detail = `priority and deliverAt need the extension scheduling, which is not enabled on ${plan.channel.name}`;
      return { status: 'rejected', outcome: rejection(1, 'scheduling', detail) };
    }
    if (!plan.chain.hasSteps && standing.stage !== 'inflow' && standing.stage !== 'admission') {
      if (standing.isModerated) return awaitingOwner;
      if (this.isBehindEarlier) return awaitingTurn;
      return header.request ? this.publishRequest(index) : published;
    }
    const body = this.bodyAt(index);
    const passage = new Passage(this.trial, { header, body }, (revised) =>
      describeMessage(
        plan.channel.name,
        { ...batch, number: batch.number + index, headers: [revised] },
        0,
        this.sentAt,
      ),
    );
    if (batch.sender === noticeSender && plan.channel.kind === 'mailbox') return this.passNotice(passage);
    const fate = this.pass(passage);
    const { content, effects } = passage;
    const revised = header.request ? this.direct(index, content.header, fate, effects) : content.header;
    for (const copy of this.tapped.splice(0)) plan.aftermath.dispatch(batch, copy, 'inflow');
    plan.aftermath.add(batch, effects);
    if (revised === header || 'outcome' in fate) return fate;
    return { ...fate, header: revised, body: content.body === body ? undefined : content.body };
  }

  /** On a channel without steps. */
  private publishRequest(index: number): Ruling {
    const header = headerAt(this.batch, index);
    const reason = this.whyUnserved(header);
    if (reason !== undefined) return { status: 'rejected', outcome: rejection(1, 'readers', reason) };
    const revised = this.direct(index, header, published, []);
    return revised === header ? published : { ...published, header: revised };
  }

  /** Answers a request with a step's error, or else divides it among the ways it goes. Returns its header. */
  private direct(index: number, header: Header, fate: Ruling, effects: Effects[]): Header {
    const { plan, batch } = this;
    const copies = [
      ...this.tapped,
      ...effects.flatMap(({ dispatches }) => dispatches.filter(({ isCopy }) => isCopy)),
    ];
    const error = effects.find((counted) => counted.error)?.error;
    // A rejection is an answer too.
    if ('outcome' in fate) return withoutCaller(header, copies);
    if (error) {
      plan.aftermath.post(unanswered(sliceBatch(batch, index, index + 1), error));
      return withoutCaller(header, copies);
    }
    if (fate.status !== 'published') return divide(header, copies, 1);
    const all = plan.recipientsOf(batch, 'all');
    const asked = needsProvider(header) ? plan.recipientsOf(batch, 'providers') : all;
    return divide(header, copies, asked.length, asked.length < all.length ? asked : undefined);
  }

  private whyUnserved(header: Header): string | undefined {
    const { plan, batch } = this;
    if (!needsProvider(header) || plan.recipientsOf(batch, 'providers').length > 0) return undefined;
    return `Nobody is receiving from ${plan.channel.name} at the moment`;
  }

  private pass(passage: Passage): Ruling {
    const { chain } = this.plan;
    const { stage, carrier, isModerated, released } = this.standing;
    const inflow = stage === 'inflow' && carrier ? passage.pass('inflow', [carrier]) : undefined;
    if (inflow) return this.stopped(passage, inflow, 'inflow');
    const admission = stage === 'publication' ? undefined : passage.pass('admit', chain.enablements);
    if (admission) return this.stopped(passage, admission, 'admission');

    // An owner who has approved a message that a step failed on is not asked again.
    const hold = stage === 'admission' ? undefined : passage.hold;
    // Its time stands even if scheduling has been disabled since it was sent.
    const asked = stage === 'admission' ? Date.parse(passage.content.header.deliverAt ?? '') : 0;
    const { at = asked, priority = released?.priority } = passage.schedule ?? {};
    const timing = { priority, notBefore: at > this.trial.now ? at : undefined };
    if (hold || (isModerated && !passage.isApproved))
      return {
        status: 'held',
        terms: { approved: false, heldBy: hold?.by, reason: hold?.reason, ...timing },
      };
    const isScheduled = timing.notBefore !== undefined || (chain.traits.perSecond !== undefined && !released);
    if (isScheduled || this.isBehindEarlier)
      return { status: isScheduled ? 'scheduled' : 'held', terms: { approved: true, ...timing } };

    return this.publish(passage);
  }

  private publish(passage: Passage): Ruling {
    const { plan, batch } = this;
    const { enablements, taps } = plan.chain;
    const reason =
      taps.length > 0 ? undefined : (this.whyUnserved(passage.content.header) ?? plan.whyUnread(batch));
    const stop = passage.pass(
      'publish',
      enablements,
      reason === undefined ? undefined : { by: 'readers', reason },
    );
    if (stop) return this.stopped(passage, stop, 'publication');
    for (const tap of taps) {
      const { message, content } = passage;
      const copy = { header: passedOn(content.header, tap, message), body: content.body };
      this.tapped.push({ ...copy, channelId: tap.channel.id, enabledId: tap.id, isCopy: true });
    }
    return published;
  }

  /** Steps can pass a notice on, but not stop it or answer with another, which might never end. */
  private passNotice(passage: Passage): Ruling {
    for (const stage of ['admit', 'publish'] as const) passage.pass(stage, this.plan.chain.enablements);
    this.plan.aftermath.add(
      this.batch,
      passage.effects.map((effects) => ({ ...effects, notices: [] })),
    );
    return published;
  }

  private stopped(passage: Passage, stop: Stop, stage: PendingStage): Ruling {
    const { by, reason, errors } = stop;
    // What an extension has made for its own channel, such as a join, may exist nowhere else.
    const isOwn =
      this.batch.sender === noticeSender && this.standing.carrier?.channel.id === this.plan.channel.id;
    switch (stop.kind === 'rejected' && isOwn ? 'failed' : stop.kind) {
      case 'waiting':
        return published;
      case 'absorbed':
        return { status: 'absorbed', outcome: rejection(1, by, reason) };
      case 'failed': {
        const terms: Terms = { approved: false, stage, heldBy: by, reason };
        return { status: 'held', terms, hasFailed: true };
      }
      case 'rejected':
        for (const failure of passage.tellRejected(this.plan.chain.enablements, stop))
          this.plan.aftermath.fail(failure, []);
        return { status: 'rejected', outcome: rejection(1, by, reason, 'rejected', errors) };
    }
  }

  private get isBehindEarlier(): boolean {
    const { plan, batch, standing } = this;
    if (!standing.released) return plan.waitingSenders.has(batch.senderId);
    return standing.released.isBehind || plan.undecidedSenders.has(batch.senderId);
  }

  private bodyAt(index: number): Buffer {
    let offset = 0;
    this.bodies ??= this.batch.sizes.map((size) => this.batch.bodies.subarray(offset, (offset += size)));
    return this.bodies[index] ?? Buffer.alloc(0);
  }
}

function asksForScheduling({ priority, deliverAt }: Header): boolean {
  return priority !== undefined || deliverAt !== undefined;
}
