import type { Description } from '../../sdk/protocol/api/messages.js';
import type { FieldError } from '../../sdk/protocol/errors.js';
import type { Header } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import { toText } from '../../sdk/protocol/text.js';
import type { Message, Verdict } from '../contract.js';
import type { Content } from './content.js';
import type { Effects } from './context.js';
import { type Call, type Invocation, invoke } from './invocation.js';
import type { Enablement } from './enablement.js';
import type { Trial } from './trial.js';
import type { Stage } from './verdict.js';

const mostErrors = 50;

export interface Cause {
  by: string;
  reason: string;
}

/** Why a message got no further. `waiting` is for a finding, and makes the whole pass void. */
export type Stop = Cause & { kind: 'rejected' | 'absorbed' | 'failed' | 'waiting'; errors?: FieldError[] };

/** One message's way through the steps of a channel, a stage at a time. */
export class Passage {
  /** Of the steps so far, those that count. Their writes are in the ledger. */
  readonly effects: Effects[] = [];
  hold: Cause | undefined;
  isApproved = false;
  isTaken = false;
  schedule: Verdict['schedule'];
  private described: Message | undefined;

  constructor(
    private readonly trial: Trial,
    public content: Content,
    private readonly describe: (header: Header) => Description,
    private readonly onStep?: (enablement: Enablement, stage: Stage, invocation: Invocation) => void,
  ) {}

  get message(): Message {
    return (this.described ??= Object.assign(this.describe(this.content.header), {
      body: this.content.body,
    }));
  }

  /**
   * If the message stops here, its content stays as the stage found it.
   * `unlessTaken` is a rejection that stands unless a step has kept or forwarded the message.
   */
  pass(stage: Stage, enablements: readonly Enablement[], unlessTaken?: Cause): Stop | undefined {
    const before = this.content;
    const effects: Effects[] = [];
    for (const enablement of enablements) {
      if (!enablement.extension[stage]) continue;
      const invocation = this.call(enablement, stage, (context, message) =>
        enablement.extension[stage]?.(message, context),
      );
      this.onStep?.(enablement, stage, invocation);
      const stop = stopOf(enablement, invocation);
      if (stop) {
        this.revise(before);
        if (stop.kind !== 'waiting') this.count([invocation.effects]);
        return stop;
      }
      effects.push(invocation.effects);
      if (invocation.effects.error ?? invocation.effects.dispatches.some(({ isCopy }) => isCopy))
        this.isTaken = true;
      if (invocation.content) this.revise(invocation.content);
      if (invocation.verdict) this.heed(enablement, invocation.verdict);
    }
    if (unlessTaken && !this.isTaken) return { kind: 'rejected', ...unlessTaken };
    this.count(effects);
    return undefined;
  }

  /** Lets the extensions hear of a rejection, and returns those that failed at it. */
  tellRejected(enablements: readonly Enablement[], { by, reason }: Cause): Cause[] {
    return enablements.flatMap((enablement) => {
      if (!enablement.extension.rejected) return [];
      const { effects, failure } = this.call(enablement, undefined, (context, message) =>
        enablement.extension.rejected?.(message, { ...context, by, reason }),
      );
      this.count([effects]);
      return failure === undefined ? [] : [{ by: enablement.extension.name, reason: failure }];
    });
  }

  private call(enablement: Enablement, stage: Stage | undefined, step: Call['step']): Invocation {
    const { message, content } = this;
    const subject = { header: content.header, body: content.body, message };
    return invoke(this.trial, enablement, {
      name: `${stage ?? 'rejected'} ${message.id}`,
      subject,
      stage,
      step,
    });
  }

  private revise({ header, body }: Content): void {
    if (header === this.content.header && body === this.content.body) return;
    this.content = { header, body };
    this.described = undefined;
  }

  private heed({ extension }: Enablement, { hold, approve, schedule, taken }: Verdict): void {
    if (hold !== undefined) this.hold ??= { by: extension.name, reason: toReason(hold) };
    if (approve) this.isApproved = true;
    if (taken) this.isTaken = true;
    if (schedule) this.schedule = { ...this.schedule, ...schedule };
  }

  private count(effects: Effects[]): void {
    for (const counted of effects) {
      for (const value of counted.writes) this.trial.ledger.set(value);

      this.effects.push(counted);
    }
  }
}

function stopOf(
  { extension: { name: by } }: Enablement,
  { effects, failure, verdict }: Invocation,
): Stop | undefined {
  if (effects.isWaiting) return { kind: 'waiting', by, reason: '' };
  if (failure !== undefined) return { kind: 'failed', by, reason: failure };
  if (verdict?.reject !== undefined) {
    const errors = verdict.errors?.slice(0, mostErrors).map(({ field, message }) => ({
      field: field && toReason(field),
      message: toReason(message),
    }));
    return { kind: 'rejected', by, reason: toReason(verdict.reject), errors };
  }
  return verdict?.absorb === undefined
    ? undefined
    : { kind: 'absorbed', by, reason: toReason(verdict.absorb) };
}

function toReason(text: string): string {
  return toText(text, limits.reasonLength);
}
