import { LRUCache } from 'lru-cache';
import { type Evaluation, Expression } from '../../platform/cel.js';
import { variablesOf } from '../../platform/cel-environment.js';
import type { Task } from '../task.js';
import { Body, type Subject } from '../vertical/body.js';

interface Conditions {
  /** One that is not given is met. */
  sources: (string | undefined)[];
  namespaces?: Record<string, string>;
}

/** What one service's conditions make of one message. */
export interface Question {
  service: string;
  subject: Subject;
  /** The owner's bound. The service's own conditions never see a message that is beyond it. */
  bound: Conditions;
  rules: Conditions;
}

export type Answer = { bound: Evaluation<boolean> } | { rules: Evaluation<boolean>[] };

/** Conditions come with each question, so one prepared task serves however many rules, and however they change. */
const task: Task<unknown, Question, Answer> = () => {
  const expressions = new LRUCache<string, Expression>({
    max: 20_000,
    memoMethod: (source) => new Expression(source, 'condition'),
  });
  // The questions about one message follow each other, and share its parsed body.
  let last: { subject: Subject; body: Body } | undefined;

  function evaluate(subject: Subject, { sources, namespaces = {} }: Conditions): Evaluation<boolean>[] {
    if (last?.subject !== subject) {
      last?.body.dispose();
      last = { subject, body: new Body(subject) };
    }
    const { body } = last;
    let variables: object | undefined;
    return sources.map((source) => {
      if (source === undefined) return { value: true };
      variables ??= variablesOf(subject.message, body.seenWith(namespaces));
      return expressions.memo(source).evaluate(variables) as Evaluation<boolean>;
    });
  }

  return ({ subject, bound, rules }) => {
    const unmet = evaluate(subject, bound).find((evaluation) => !('value' in evaluation && evaluation.value));
    return unmet ? { bound: unmet } : { rules: evaluate(subject, rules) };
  };
};

export default task;
