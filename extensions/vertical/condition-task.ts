import { type Evaluation, Expression, type Purpose } from '../../platform/cel.js';
import { variablesOf } from '../../platform/cel-environment.js';
import type { Task } from '../task.js';
import { Body, type Subject } from './body.js';

export interface Setup {
  expressions: { source: string; purpose: Purpose }[];
  namespaces: Record<string, string>;
}

export type Evaluations = Evaluation<boolean | string>[];

const task: Task<Setup, Subject, Evaluations> = ({ expressions, namespaces }) => {
  const compiled = expressions.map(({ source, purpose }) => new Expression(source, purpose));
  return (subject) => {
    const body = new Body(subject);
    try {
      const variables = variablesOf(subject.message, body.seenWith(namespaces));
      return compiled.map((expression) => expression.evaluate(variables));
    } finally {
      body.dispose();
    }
  };
};

export default task;
