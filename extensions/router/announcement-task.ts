import { compileCheck } from '../../platform/schema.js';
import { Announcement } from '../../sdk/protocol/api/router.js';
import { type FieldError, invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { parseJson } from '../json/parse.js';
import type { Task } from '../task.js';
import { checkExpression } from '../vertical/expression-settings.js';
import type { Announced, Rule } from './rule-base.js';
import { conditionOf } from './settings.js';
import { anyType, checkPattern } from './type-patterns.js';

export interface Sent {
  body: Uint8Array;
  contentType: string;
}

export type Reading = Pick<Announced, 'rules' | 'reach' | 'namespaces'> | { errors: FieldError[] };

const check = compileCheck(Announcement, 'json');

async function read({ body, contentType }: Sent): Promise<Reading> {
  const parsed = parseJson(Buffer.from(body), contentType);
  if ('errors' in parsed) return parsed;
  const { reach = 'mailbox', namespaces, ...announcement } = check(parsed.value);
  const rules = new Map<string, Rule>();
  for (const [place, rule] of announcement.rules.entries()) {
    const { name = `rule ${place + 1}`, type = anyType, when } = rule;
    if (rules.has(name)) throw invalid(`rules.${place}.name`, 'is that of an earlier rule');
    checkPattern(`rules.${place}.type`, type);
    await checkExpression(`rules.${place}.when`, when, 'condition', namespaces);
    const synchronous = rule.synchronous ?? announcement.synchronous ?? false;
    rules.set(name, { name, place, type, when: conditionOf(when), synchronous });
  }
  return { rules: [...rules.values()], reach, namespaces };
}

const task: Task<undefined, Sent, Reading> = () => (sent) =>
  read(sent).catch((error: unknown) => {
    if (error instanceof QuaysideError && error.details.errors) return { errors: error.details.errors };
    throw error;
  });

export default task;
