import { writeAccess } from '../../admin-service/registry/rights.js';
import type { RegistryView } from '../../admin-service/registry/view.js';
import { type Batch, headerAt, sliceBatch } from '../../sdk/protocol/batch.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { type Entry, rejection, sequenceOf, sliceOutcome } from '../journal/entry.js';
import { keyHashOf } from '../journal/identity.js';
import { runsOf } from '../journal/lookup.js';
import type { Admission } from './admission.js';
import { type ChannelPlan, numberedAs } from './plan.js';
import { append, type Precedents } from './precedents.js';
import type { Submission } from './submission.js';

export interface Judgement {
  outcomes: Outcome[];
  /** The submission may leave the owner queue once fan-out is confirmed up to here. */
  lastSequence: number;
  /** The streams of the notices to send if the sender does not get these outcomes. */
  postponed: string[];
}

export interface NewKey {
  id: string;
  stream: string;
  number: number;
}

/** Decides submissions, in the order of the owner queue: duplicates, then admission, then moderation. */
export class Judge {
  readonly newKeys: NewKey[] = [];
  /** Whether it has met a message for the first time. */
  sawNew = false;

  constructor(
    private readonly view: RegistryView,
    private readonly precedents: Precedents,
    private readonly admissionTo: (channel: string) => Admission,
  ) {}

  decide(plan: ChannelPlan, submission: Submission): Judgement {
    const judgement: Judgement = { outcomes: [], lastSequence: 0, postponed: [] };
    const { stream, number, sizes } = submission;
    const next = this.precedents.nextNumbers.get(stream) ?? 0;
    if (submission.after > next) {
      const problem = unavailable('An earlier message has not arrived').toProblem();
      return { ...judgement, outcomes: [{ count: sizes.length, status: 'rejected', problem }] };
    }
    const seen = Math.min(sizes.length, Math.max(0, next - number));
    if (seen > 0) this.repeat(plan, sliceBatch(submission, 0, seen), judgement);
    if (seen < sizes.length) {
      this.sawNew = true;
      this.admit(plan, sliceBatch(submission, seen), judgement);
      this.precedents.nextNumbers.set(stream, number + sizes.length);
    }
    return judgement;
  }

  /** A resend, or the owner queue's redelivery: the same outcome, and the same fan-out if that is unconfirmed. */
  private repeat(plan: ChannelPlan, batch: Batch, judgement: Judgement): void {
    const entries = this.precedents.entries.get(batch.stream) ?? [];
    for (const { entry, number, count } of runsOf(entries, { ...batch, count: batch.sizes.length })) {
      if (!entry) {
        judgement.outcomes.push(rejection(count, 'rights', 'The message was refused when it was first sent'));
        continue;
      }
      judgement.outcomes.push(sliceOutcome(entry.outcome, number - entry.number, count));
      const first = sequenceOf(entry);
      if (first === undefined || !entry.isArrival) continue;
      const run = sliceBatch(batch, number - batch.number, number - batch.number + count);
      const again = numberedAs({ ...run, sentAt: entry.sentAt }, first + number - entry.number);
      plan.publications.push(again);
      judgement.lastSequence = again.sequence + count - 1;
    }
  }

  /** Messages share one verdict, and one journal entry, unless a key or a check sets one of them apart. */
  private admit(plan: ChannelPlan, batch: Batch, judgement: Judgement): void {
    const { obstacle, verdictOn } = this.standing(plan, batch, judgement);
    const admission = obstacle ? undefined : this.admissionTo(plan.channel.name);
    const keysInRun = new Set<string>();
    let start = 0;
    const endRun = (end: number): void => {
      if (end > start) this.note(verdictOn(sliceBatch(batch, start, end)), judgement);
      start = end;
      keysInRun.clear();
    };
    batch.headers.forEach(({ id }, index) => {
      if (id !== undefined && keysInRun.has(keyHashOf(id))) endRun(index);
      const repeated = id === undefined ? undefined : this.earlierUseOfKey(id);
      const outcome = repeated ?? admission?.check(batch, index);
      if (outcome) {
        endRun(index);
        const message = sliceBatch(batch, index, ++start);
        this.note(plan.reject(message, outcome, judgement.postponed, repeated && 'repeat'), judgement);
      } else if (id !== undefined) {
        keysInRun.add(keyHashOf(id));
      }
    });
    endRun(batch.sizes.length);
  }

  /** What rights and moderation say of any message in the batch. */
  private standing(
    plan: ChannelPlan,
    batch: Batch,
    { postponed }: Judgement,
  ): { obstacle?: Outcome; verdictOn: (run: Batch) => Entry } {
    const { channel } = plan;
    const subscription = this.view.subscription(channel.id, batch.senderId);
    const access = writeAccess(channel, this.view.member(batch.senderId), subscription);
    const isForbidden = access === 'none' && !channel.endedAt;
    const detail = `${batch.sender} may not write to ${channel.name}`;
    const obstacle = isForbidden ? rejection(1, 'rights', detail, 'forbidden') : plan.obstacle(batch);
    const verdictOn = (run: Batch): Entry => {
      if (obstacle) return plan.reject(run, sliceOutcome(obstacle, 0, run.sizes.length), postponed);
      const mayPass = access === 'direct' && !plan.waitingSenders.has(run.senderId);
      return mayPass ? plan.publish(run, true) : plan.hold(run, access === 'direct');
    };
    return { obstacle, verdictOn };
  }

  private note(entry: Entry, judgement: Judgement): void {
    judgement.outcomes.push(entry.outcome);
    const first = sequenceOf(entry);
    if (first !== undefined) judgement.lastSequence = first + entry.headers.length - 1;
    append(this.precedents.entries, entry.stream, entry);
    if (entry.status === 'repeat') return;
    for (let index = 0; index < entry.headers.length; index++) {
      const { id } = headerAt(entry, index);
      if (id === undefined) continue;
      this.newKeys.push({ id, stream: entry.stream, number: entry.number + index });
      append(this.precedents.keys, keyHashOf(id), { id, outcome: sliceOutcome(entry.outcome, index, 1) });
    }
  }

  private earlierUseOfKey(id: string): Outcome | undefined {
    const uses = this.precedents.keys.get(keyHashOf(id)) ?? [];
    const same = uses.find((use) => use.id === id);
    if (same) return same.outcome;
    const other = uses.find(({ outcome }) => outcome.status !== 'rejected');
    const detail = `The idempotency key was used for ${other?.id ?? ''}, which has another body or other attachments`;
    return other && rejection(1, 'duplicates', detail, 'idempotency_conflict');
  }
}
