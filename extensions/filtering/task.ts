import { type Evaluation, Expression } from '../../platform/cel.js';
import { variablesOf } from '../../platform/cel-environment.js';
import type { Filter } from '../../sdk/protocol/api/filters.js';
import { encryptedBodyType } from '../../sdk/protocol/encrypted.js';
import { toUtf8 } from '../encoding.js';
import { parseJson } from '../json/parse.js';
import type { Task } from '../task.js';
import { Body, type Subject } from '../vertical/body.js';
import { cutJson, selectionOf } from './fields.js';
import { gatesFor, limitedLabels, type Rules } from './rules.js';

/** With a `fault` if it was refused because it could not be judged. That never quotes the message. */
export interface Refusal {
  refusedBy: 'owner' | 'subscriber';
  fault?: string;
}

/** A message that passes has a `body` if it was cut down. */
export type Finding = { body?: string } | Refusal;

/** A JWE is JSON, in which a condition such as `!has(json.secret)` would find nothing amiss. */
const encrypted = 'the body is encrypted';

class Judge {
  private readonly expressions = new Map<string, Expression>();

  constructor(private readonly rules: Rules) {}

  judge(subject: Subject): Finding {
    const fieldLists: string[][] = [];
    for (const gate of gatesFor(this.rules, subject.message.type)) {
      const evaluations = gate.map((limit) => ({ ...limit, ...this.evaluate(limit.imposedFilter, subject) }));
      const passed = evaluations.filter((evaluation) => 'value' in evaluation && evaluation.value);
      if (passed.length === 0)
        return { refusedBy: 'owner', fault: evaluations.find((evaluation) => 'error' in evaluation)?.error };
      if (passed.every(({ fields }) => fields)) fieldLists.push(passed.flatMap(({ fields }) => fields ?? []));
    }
    if (fieldLists.length === 0) return this.refusalByOwnFilter(subject) ?? {};

    const cut = cutDown(subject, fieldLists);
    if ('error' in cut) return { refusedBy: 'owner', fault: cut.error };
    // On the whole message, a subscriber's filter could find out the hidden fields by what it lets through.
    const body = Buffer.from(cut.value);
    const message = { ...subject.message, ...limitedLabels(subject.message) };
    return this.refusalByOwnFilter({ message, size: body.length, body }) ?? { body: cut.value };
  }

  private refusalByOwnFilter(subject: Subject): Refusal | undefined {
    const evaluation = this.evaluate(this.rules.own, subject);
    if ('error' in evaluation) return { refusedBy: 'subscriber', fault: evaluation.error };
    return evaluation.value ? undefined : { refusedBy: 'subscriber' };
  }

  private evaluate(filter: Filter | null, subject: Subject): Evaluation<boolean | string> {
    if (filter?.condition === undefined) return { value: true };
    const expression =
      this.expressions.get(filter.condition) ?? new Expression(filter.condition, 'condition');
    this.expressions.set(filter.condition, expression);
    if (expression.readsBody && subject.message.contentType === encryptedBodyType)
      return { error: encrypted };
    const body = new Body(subject);
    try {
      return expression.evaluate(variablesOf(subject.message, body.seenWith(filter.namespaces ?? {})));
    } finally {
      body.dispose();
    }
  }
}

function cutDown({ message: { contentType }, body }: Subject, fieldLists: string[][]): Evaluation<string> {
  if (contentType === encryptedBodyType) return { error: encrypted };
  const unfit = { error: 'the body is not a JSON object or array, so it cannot be limited to fields' };
  const bytes = toUtf8(Buffer.from(body), contentType);
  if ('errors' in bytes || 'errors' in parseJson(bytes, 'application/json')) return unfit;
  let text: string | undefined = bytes.toString();
  for (const fields of fieldLists) text &&= cutJson(text, selectionOf(fields));
  return text === undefined ? unfit : { value: text };
}

const task: Task<Rules, Subject, Finding> = (rules) => {
  const judge = new Judge(rules);
  return (subject) => judge.judge(subject);
};

export default task;
