import type { Evaluation } from '../../platform/cel.js';
import type { RouterMark } from '../../sdk/protocol/api/router.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Context, Message } from '../contract.js';
import type { Job } from '../task.js';
import { taskModule } from '../task-module.js';
import type { Subject } from '../vertical/body.js';
import type { Answer, Question } from './condition-task.js';
import { pausesOf } from './pauses.js';
import { lapseOf, type Offer, offersFor, type Rule } from './rule-base.js';
import { boundsOf, type Settings } from './settings.js';
import { isWithin } from './type-patterns.js';

const conditionTask = taskModule('router/condition-task');

/**
 * The setup only gives each router a job of its own, so that none waits for the processes of another.
 * The time allows for parsing the body, or a sender could have a service paused by sending a large one.
 */
function jobFor({ body }: Message, { channel }: Context<Settings>): Job<Question, Answer> {
  const timeLimitMs = 2000 + 1000 * Math.floor(body.length / MiB);
  return { module: conditionTask, setup: channel, timeLimitMs, authorOf: ({ service }) => service };
}

/** What one rule makes of a message. It is `undecided` if its service's conditions could not be run. */
export interface Match {
  service: string;
  rule: string;
  synchronous: boolean;
  outcome: 'match' | 'miss' | 'undecided';
  reason?: string;
}

type Result = Pick<Match, 'outcome' | 'reason'>;

/** Holds a message against the rules for its type. */
export class Matching {
  readonly matches: Match[];
  /** The services whose conditions have overrun their limits on this message, and how. */
  readonly overruns = new Map<string, string>();
  private readonly subjects = new Map<boolean, Subject>();
  private pauses: Map<string, number> | undefined;

  constructor(
    private readonly message: Message,
    private readonly context: Context<Settings>,
    isConsidered: (service: string) => boolean = () => true,
  ) {
    this.matches = offersFor(context.state, message.type)
      .filter(({ service }) => isConsidered(service))
      .flatMap((offer) => this.consider(offer));
  }

  /** Each service once, with the first of its rules that matches. */
  get winners(): Match[] {
    const first = new Map<string, Match>();
    for (const match of this.matches)
      if (match.outcome === 'match' && !first.has(match.service)) first.set(match.service, match);
    return [...first.values()];
  }

  /** Why it is not known whether some service is to get the message. */
  get doubt(): string | undefined {
    const open = new Set(
      this.matches.flatMap(({ service, outcome }) => (outcome === 'undecided' ? service : [])),
    );
    for (const { service } of this.winners) open.delete(service);
    const [service] = open;
    return service && `The conditions of ${service} could not be evaluated within their limits`;
  }

  /** The sender is told the reason for a dead letter, so that says nothing of what the rules ask for. */
  get mark(): RouterMark {
    const { type } = this.message;
    const to = this.winners.map(({ service, rule }) => ({ service, rule }));
    const kind = type === null ? 'messages without a type' : `the type ${type}`;
    const miss =
      this.matches.length > 0
        ? `No rule for ${kind} matches the message`
        : `No service has announced ${kind}`;
    return { to, deadLetter: this.doubt ?? (to.length > 0 ? undefined : miss) };
  }

  private consider(offer: Offer): Match[] {
    const results = new Map(offer.rules.map((rule) => [rule, this.byHeader(offer, rule)]));
    const open = offer.rules.filter((rule) => !results.get(rule));
    const evaluated = open.length > 0 ? this.byConditions(offer, open) : [];
    open.forEach((rule, index) => results.set(rule, evaluated[index]));
    return [...results].map(([{ name, synchronous }, result]) => {
      return { service: offer.service, rule: name, synchronous, ...(result as Result) };
    });
  }

  /** Undefined if the rule is still in the running. */
  private byHeader(offer: Offer, rule: Rule): Result | undefined {
    const { message, context } = this;
    const { service } = offer;
    const bounds = boundsOf(context.settings).get(service);
    const lapse = lapseOf(context, offer, rule);
    if (!bounds || lapse !== undefined) return { outcome: 'miss', reason: lapse };
    if (!isWithin(message.type, bounds.types))
      return { outcome: 'miss', reason: `${service} may not have messages of this type` };
    return service === message.sender ? { outcome: 'miss', reason: `${service} is the sender` } : undefined;
  }

  private byConditions({ service, namespaces }: Offer, rules: Rule[]): Result[] {
    const { context } = this;
    const bound = boundsOf(context.settings).get(service)?.when;
    const conditions = [bound, ...rules.map(({ when }) => when)];
    if (!conditions.some(Boolean)) return rules.map(() => ({ outcome: 'match' }));
    const unevaluated = (reason: string): Result[] =>
      rules.map(({ when }) => (bound || when ? { outcome: 'undecided', reason } : { outcome: 'match' }));
    this.pauses ??= pausesOf(context);
    if (this.pauses.has(service)) return unevaluated(`The conditions of ${service} are paused`);

    let answer: Answer;
    try {
      answer = context.perform(jobFor(this.message, context), {
        service,
        subject: this.subject(conditions.some((condition) => condition?.readsBody)),
        bound: { sources: [bound?.source], namespaces: context.settings.namespaces },
        rules: { sources: rules.map(({ when }) => when?.source), namespaces },
      });
    } catch (error) {
      // If the answer is merely not there yet, nothing of this run counts, and going on asks for the others' too.
      this.overruns.set(service, messageOf(error));
      return unevaluated(messageOf(error));
    }
    if ('rules' in answer) return answer.rules.map((evaluation) => resultOf('Its condition', evaluation));
    const beyond = resultOf(`The owner's condition for ${service}`, answer.bound);
    return rules.map(() => beyond);
  }

  private subject(withBody: boolean): Subject {
    const { body, ...message } = this.message;
    const subject = this.subjects.get(withBody) ?? {
      message,
      size: body.length,
      body: withBody ? body : new Uint8Array(),
    };
    this.subjects.set(withBody, subject);
    return subject;
  }
}

function resultOf(condition: string, evaluation: Evaluation<boolean>): Result {
  if ('error' in evaluation)
    return { outcome: 'miss', reason: `${condition} cannot be evaluated: ${evaluation.error}` };
  return evaluation.value ? { outcome: 'match' } : { outcome: 'miss', reason: `${condition} is not met` };
}
