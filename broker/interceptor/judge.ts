import { writeAccess } from '../../admin-service/registry/rights.js';
import type { RegistryView } from '../../admin-service/registry/view.js';
import { builtIns } from '../../extensions/built-ins.js';
import type { Trial } from '../../extensions/engine/trial.js';
import { type Batch, headerAt, sliceBatch } from '../../sdk/protocol/batch.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import type { Header } from '../../sdk/protocol/header.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { type Entry, rejection, sequenceOf, sliceOutcome } from '../journal/entry.js';
import { keyHashOf } from '../journal/identity.js';
import { runsOf } from '../journal/lookup.js';
import { whyNotReplyChannel } from '../replies/addressing.js';
import { Course } from './course.js';
import { type ChannelPlan, numberedAs } from './plan.js';
import { append, type Precedents } from './precedents.js';
import { type Ruling, Runs } from './ruling.js';
import type { Submission } from './submission.js';

/** Of all extensions, not the channel's: one may have been disabled since it rejected a message. */
const wrappingChecks = new Set(
  builtIns.filter(({ checksWrapping }) => checksWrapping).map(({ name }) => name),
);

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
  readonly newKeys = new Map<string, NewKey>();
  /** Whether it has met a message for the first time. */
  sawNew = false;

  constructor(
    private readonly view: RegistryView,
    readonly precedents: Precedents,
    private readonly trial: Trial,
  ) {}

  decide(plan: ChannelPlan, submission: Submission): Judgement {
    const judgement: Judgement = { outcomes: [], lastSequence: 0, postponed: [] };
    const { stream, number, sizes } = submission;
    const next = this.precedents.nextNumbers.get(stream) ?? 0;
    if ((submission.after ?? 0) > next) {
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
      const offset = number - entry.number;
      const headers = entry.headers.slice(offset, offset + count);
      const again = numberedAs({ ...run, headers, sentAt: entry.sentAt }, first + offset);
      plan.publications.push(again);
      judgement.lastSequence = again.sequence + count - 1;
    }
  }

  private admit(plan: ChannelPlan, batch: Batch, judgement: Judgement): void {
    const { channel } = plan;
    const subscription = this.view.subscription(channel.id, batch.senderId);
    const access = writeAccess(channel, this.view.member(batch.senderId), subscription);
    const isForbidden = access === 'none' && !channel.endedAt;
    const detail = `${batch.sender} may not write to ${channel.name}`;
    const refused = refusal(isForbidden ? rejection(1, 'rights', detail, 'forbidden') : plan.obstacle(batch));
    const course = new Course(this.trial, plan, batch, {
      stage: 'arrival',
      isModerated: access === 'moderated',
    });
    const runs = new Runs(batch, (run) => this.note(plan.enter(run, judgement), judgement));
    const keysInRun = new Set<string>();
    batch.headers.forEach((header, index) => {
      const { id } = header;
      if (id !== undefined && keysInRun.has(keyHashOf(id))) runs.end();
      const repeated = id === undefined ? undefined : this.earlierUseOfKey(id, header);
      if (repeated) runs.add({ status: 'repeat', outcome: repeated });
      else
        runs.add(
          refused ??
            refusal(
              this.checkAttachments(header, batch.senderId) ?? this.checkExchange(header, batch.senderId),
            ) ??
            course.decide(index),
        );
      if (id !== undefined) keysInRun.add(keyHashOf(id));
    });
    runs.end();
  }

  private checkAttachments({ attachments }: Header, senderId: number): Outcome | undefined {
    const faulty = attachments?.find(({ id, size, sha256 }) => {
      const stored = this.precedents.attachments.get(id);
      return stored?.uploaderId !== senderId || stored.size !== size || stored.sha256 !== sha256;
    });
    return (
      faulty &&
      rejection(1, 'attachments', `The attachment ${faulty.name} is not one that the sender has uploaded`)
    );
  }

  private checkExchange({ request, reply }: Header, senderId: number): Outcome | undefined {
    const detail =
      reply?.refusal ?? (request?.replyTo && whyNotReplyChannel(this.view, senderId, request.replyTo));
    return detail ? rejection(1, 'rights', detail, 'forbidden') : undefined;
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
      this.newKeys.set(id, { id, stream: entry.stream, number: entry.number + index });
      append(this.precedents.keys, keyHashOf(id), { id, outcome: sliceOutcome(entry.outcome, index, 1) });
    }
  }

  private earlierUseOfKey(id: string, { reply }: Header): Outcome | undefined {
    const uses =
      this.precedents.keys.get(keyHashOf(id))?.filter(({ outcome }) => !isAboutWrapping(outcome)) ?? [];
    const same = uses.find((use) => use.id === id);
    if (same) return same.outcome;
    const other = uses.find(({ outcome }) => outcome.status !== 'rejected');
    const detail = reply
      ? `The reply was given already, as ${other?.id ?? ''}`
      : `The idempotency key was used for ${other?.id ?? ''}, which has another body or other attachments`;
    return other && rejection(1, 'duplicates', detail, 'idempotency_conflict');
  }
}

function refusal(outcome: Outcome | undefined): Ruling | undefined {
  return outcome && { status: 'rejected', outcome };
}

/** The same message, signed or encrypted anew, has the same id, and must get another chance. */
function isAboutWrapping(outcome: Outcome): boolean {
  return outcome.status === 'rejected' && wrappingChecks.has(outcome.problem.rejectedBy ?? '');
}
