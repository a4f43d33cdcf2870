import type { Aside, Tried } from '../../extensions/built-in.js';
import type { Context, Message } from '../../extensions/contract.js';
import { invoke } from '../../extensions/engine/invocation.js';
import { type Surroundings, Trial } from '../../extensions/engine/trial.js';
import { headerAt } from '../../sdk/protocol/batch.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Core } from '../core.js';
import { Aftermath } from '../interceptor/aftermath.js';
import { insertPending } from '../journal/pending.js';

/** Runs a built-in extension's step outside the interceptor: see `Host.tryStep`. */
export async function tryStep<Given extends Aside, Result>(
  surroundings: Surroundings,
  { chains, view }: Core,
  enabledId: number,
  messages: Given[],
  step: (message: Message, context: Context<object>, given: Given) => Result,
): Promise<(Given & Tried<Result>)[]> {
  const enablement = chains.enablement(enabledId);
  const trial = new Trial(surroundings);
  const runs = await trial.settle(() =>
    messages.map((given, index) => {
      const { stamps, body } = given;
      const message = { ...describeMessage(enablement.channel.name, stamps), body };
      let result: Result | undefined;
      const invocation = invoke(trial, enablement, {
        name: String(index),
        subject: { header: headerAt(stamps, 0), body, message },
        step: (context) => (result = step(message, context, given)),
      });
      return { given, result: result as Result, ...invocation };
    }),
  );
  const gateway = { senderId: view.findMember(noticeSender)?.id ?? 0, sentAt: trial.now };
  return runs.map(({ given, result, effects, failure }) => {
    if (failure !== undefined) throw new Error(failure);
    const aftermath = new Aftermath(view.channel(enablement.channel.id), gateway);
    aftermath.add(given.stamps, [effects]);
    return { ...given, result, send: (sql) => insertPending(sql, aftermath.dispatched) };
  });
}
