import { Expression } from '../../platform/cel.js';
import { type Batch, headerAt } from '../../sdk/protocol/batch.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import type { Job, Performer } from '../task.js';
import { taskModule } from '../task-module.js';
import type { Subject } from '../vertical/body.js';
import { fitsType, gatesFor, limitedLabels, looksBeyondType, type Rules } from './rules.js';
import type { Finding, Refusal } from './task.js';

/** One message of a batch. */
export interface Candidate {
  batch: Omit<Batch, 'bodies'>;
  index: number;
  body: Buffer;
}

/** `cut` takes the message's place. A `failure` says nothing about the message, and may not happen again. */
export type Verdict = { cut?: Batch } | Refusal | { failure: string };

/** Applies one reader's rules. Types are compared here; all else is the workshop's, since its cost has no bound. */
export class Sieve {
  private readonly readsBody: boolean;
  private readonly job: Job<Subject, Finding>;

  constructor(private readonly rules: Rules) {
    this.readsBody = readsBody(rules);
    // The messages behind one that fails must wait for it, so they need not be tried.
    this.job = { module: taskModule('filtering/task'), setup: rules, authorOf: () => 'anyone' };
  }

  /** One verdict for each message, in their order. */
  async sift(workshop: Performer, channel: string, candidates: Candidate[]): Promise<Verdict[]> {
    const byType = candidates.map(({ batch, index }) => this.judgeType(headerAt(batch, index).type));
    const subjects = candidates
      .filter((_candidate, place) => !byType[place])
      .map(({ batch, index, body }) => ({
        message: describeMessage(channel, batch, index),
        size: body.length,
        body: this.readsBody ? body : new Uint8Array(),
      }));
    const results = (await workshop.run(this.job, subjects)).reverse();
    return candidates.map((candidate, place) => {
      const verdict = byType[place];
      if (verdict) return verdict;
      const result = results.pop() ?? { failure: 'The task gave no answer' };
      if ('failure' in result) return result;
      if ('refusedBy' in result.finding) return result.finding;
      const { body } = result.finding;
      return body === undefined ? {} : { cut: cutDown(candidate, Buffer.from(body)) };
    });
  }

  /** Undefined unless no message of the type can pass. */
  refusalOf(type: string | undefined): Refusal | undefined {
    if (gatesFor(this.rules, type).some((gate) => gate.length === 0)) return { refusedBy: 'owner' };
    return fitsType(this.rules.own, type) ? undefined : { refusedBy: 'subscriber' };
  }

  /** Undefined if the type alone does not decide. */
  private judgeType(type: string | undefined): Verdict | undefined {
    const isOpen =
      this.rules.own?.condition !== undefined || gatesFor(this.rules, type).flat().some(looksBeyondType);
    return this.refusalOf(type) ?? (isOpen ? undefined : {});
  }
}

export function readsBody({ gates, own }: Rules): boolean {
  const limits = gates.flat();
  const conditions = [own, ...limits.map(({ imposedFilter }) => imposedFilter)].flatMap(
    (filter) => filter?.condition ?? [],
  );
  return (
    limits.some(({ fields }) => fields !== null) ||
    conditions.some((source) => new Expression(source, 'condition').readsBody)
  );
}

function cutDown({ batch, index }: Candidate, body: Buffer): Batch {
  const header = headerAt(batch, index);
  return {
    ...batch,
    number: batch.number + index,
    sequence: batch.sequence + index,
    headers: [{ ...header, ...limitedLabels(header), attachments: undefined }],
    sizes: [body.length],
    bodies: body,
  };
}
