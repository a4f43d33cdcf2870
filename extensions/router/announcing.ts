import type { FieldError } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Context, Message, Verdict } from '../contract.js';
import type { Job } from '../task.js';
import { taskModule } from '../task-module.js';
import type { Reading, Sent } from './announcement-task.js';
import { resume } from './pauses.js';
import { type Announced, replaceRules, type Rule } from './rule-base.js';
import { type Bounds, boundsOf, type Settings } from './settings.js';
import { isWithin } from './type-patterns.js';

const job: Job<Sent, Reading> = { module: taskModule('router/announcement-task'), timeLimitMs: 10_000 };

/** Before moderation, so that the sender of a faulty announcement hears of it at once. */
export function screenAnnouncement(message: Message, context: Context<Settings>): Verdict | undefined {
  const judged = judge(message, context);
  return 'rules' in judged ? undefined : judged;
}

export function storeAnnouncement(message: Message, context: Context<Settings>): Verdict {
  const judged = judge(message, context);
  if (!('rules' in judged)) return judged;
  replaceRules(context.state, judged);
  resume(context, judged.service);
  return { taken: true };
}

function judge(message: Message, context: Context<Settings>): Announced | Verdict {
  const { sender: service, body, contentType } = message;
  const bounds = boundsOf(context.settings).get(service);
  const memberId = context.directory.member(service)?.id;
  if (!bounds || memberId === undefined)
    return { reject: `${service} is not admitted as a service of ${context.channel}` };
  // Whoever passed it on could have changed it, and it would still bear the service's name.
  if (message.marks?.via) return { reject: 'An announcement must be sent to the control channel itself' };
  if (body.length > limits.jsonRequestBytes)
    return { reject: `An announcement must not be larger than ${limits.jsonRequestBytes} bytes` };

  const reading = context.perform(job, { body, contentType });
  if ('errors' in reading) return refusal('The announcement is not valid', reading.errors);
  const breaches = breachesOf(reading.rules, bounds);
  if (breaches.length > 0) return refusal(`The announcement is beyond what ${service} is allowed`, breaches);
  return { ...reading, service, memberId, announcedAt: new Date(context.now).toISOString() };
}

function breachesOf(rules: Rule[], { types, maxRules, maySynchronise }: Bounds): FieldError[] {
  if (rules.length > maxRules) return [{ field: 'rules', message: `must not be more than ${maxRules}` }];
  const allowed = [...types].join(', ');
  return rules.flatMap(({ place, type, synchronous }) => {
    if (!isWithin(type, types))
      return [{ field: `rules.${place}.type`, message: `must be within ${allowed}` }];
    return synchronous && !maySynchronise
      ? [{ field: `rules.${place}`, message: 'must not be synchronous' }]
      : [];
  });
}

function refusal(summary: string, errors: FieldError[]): Verdict {
  const [first] = errors;
  return { reject: `${summary}: ${[first?.field, first?.message].filter(Boolean).join(' ')}`, errors };
}
