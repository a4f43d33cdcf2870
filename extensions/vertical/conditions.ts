import { type Evaluation, Expression, type Purpose } from '../../platform/cel.js';
import type { Context, Message } from '../contract.js';
import type { Job } from '../task.js';
import { taskModule } from '../task-module.js';
import type { Subject } from './body.js';
import type { Evaluations, Setup } from './condition-task.js';

/** What a message makes of expressions, which are known by their text. */
export interface Answers {
  /** A condition that is not given is met. */
  condition(source: string | undefined): Evaluation<boolean>;
  key(source: string): Evaluation<string>;
}

const timeLimitMs = 5000;

/** The expressions of one step. They are evaluated together in the workshop, when the first is asked for. */
export class Conditions {
  readonly readsBody: boolean;
  private readonly job: Job<Subject, Evaluations>;
  private readonly places: Record<Purpose, Map<string, number>> = { condition: new Map(), key: new Map() };

  constructor(
    sources: Partial<Record<Purpose, (string | undefined)[]>>,
    namespaces: Setup['namespaces'] = {},
  ) {
    const expressions: Setup['expressions'] = [];
    for (const purpose of ['condition', 'key'] as const) {
      for (const source of new Set(sources[purpose])) {
        if (source !== undefined) this.places[purpose].set(source, expressions.push({ source, purpose }) - 1);
      }
    }
    this.readsBody = expressions.some(({ source, purpose }) => new Expression(source, purpose).readsBody);
    this.job = {
      module: taskModule('vertical/condition-task'),
      setup: { expressions, namespaces },
      timeLimitMs,
    };
  }

  on({ body, ...message }: Message, context: Pick<Context<unknown>, 'perform'>): Answers {
    let evaluations: Evaluations | undefined;
    const answer = <Value>(purpose: Purpose, source: string): Evaluation<Value> => {
      const subject = { message, size: body.length, body: this.readsBody ? body : new Uint8Array() };
      evaluations ??= context.perform(this.job, subject);
      return evaluations[this.places[purpose].get(source) ?? -1] as Evaluation<Value>;
    };
    return {
      condition: (source) => (source === undefined ? { value: true } : answer('condition', source)),
      key: (source) => answer('key', source),
    };
  }
}
