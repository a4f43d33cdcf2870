import { types } from 'node:util';
import Type from 'typebox';
import { compileCheck } from '../../platform/schema.js';
import { Input } from '../../sdk/protocol/api/common.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Verdict } from '../contract.js';

export type Stage = 'inflow' | 'admit' | 'publish';

const anywhere = {
  reject: Type.String(),
  errors: Type.Array(Type.Object({ field: Type.Optional(Type.String()), message: Type.String() })),
  mark: Type.Unknown(),
};
const change = Type.Object({});
const schedule = Input({
  at: Type.Optional(Type.Number({ minimum: 0, maximum: Date.UTC(9999, 0) })),
  priority: Type.Optional(Type.Integer({ minimum: 0, maximum: 9 })),
});

const checkOf = (fields: Type.TProperties): ((value: unknown) => unknown) =>
  compileCheck(
    Type.Partial(Type.Object({ ...anywhere, ...fields }), { additionalProperties: false }),
    'json',
  );

const checks = {
  inflow: checkOf({ change, absorb: Type.String() }),
  admit: checkOf({ hold: Type.String(), approve: Type.Boolean(), schedule }),
  publish: checkOf({ change, taken: Type.Boolean() }),
};

/** A misspelt `reject` must not let a message pass, so whatever a stage does not know is a failure. */
export function checkVerdict(stage: Stage | undefined, answer: unknown): Verdict | undefined {
  if (types.isPromise(answer)) {
    answer.catch(ignore);
    throw new Error('A step cannot be async; give the waiting to a task, with perform');
  }
  if (answer === undefined || stage === undefined) return undefined;
  try {
    return checks[stage](answer) as Verdict;
  } catch (cause) {
    throw new Error(`Its verdict is not one that ${stage} may give: ${messageOf(cause)}`, { cause });
  }
}
