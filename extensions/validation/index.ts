import type { FieldError } from '../../sdk/protocol/errors.js';
import { defineBuiltIn } from '../built-in.js';
import type { Verdict } from '../contract.js';
import { missingAttachments } from './attachments.js';
import { bounded, withFirstError } from './findings.js';
import { checkJob } from './jobs.js';
import { configure, resourcesOf, type Rule, Settings } from './settings.js';

export default defineBuiltIn({
  name: 'validation',
  summary:
    'Rejects messages that do not meet a schema or Schematron rules, or that lack a known type or an attachment',
  kind: 'channel',
  settings: Settings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [
    {
      settings: {
        types: { application: { attachments: [{ contentType: 'application/pdf' }] }, question: {} },
      },
      messages: [
        { type: 'application', body: 'Without its floor plan' },
        { type: 'question', body: 'Is a floor plan needed?' },
        { type: 'constructor', body: 'Of an unknown type' },
      ],
    },
  ],
  configure,

  readsBody: (settings) => [settings, ...Object.values(settings.types ?? {})].some(needsPlaintext),

  admit({ type, attachments, body, contentType }, context) {
    const { settings } = context;
    const rules: Rule[] = [settings];
    if (settings.types) {
      const forType = type !== null && Object.hasOwn(settings.types, type) && settings.types[type];
      if (!forType) return rejectType(type, Object.keys(settings.types));
      rules.push(forType);
    }

    const missing = rules.flatMap((rule) => missingAttachments(rule.attachments ?? [], attachments));
    if (missing.length > 0) return reject('An attachment is missing', bounded(missing));

    for (const pinned of rules.flatMap(resourcesOf)) {
      const kind = settings.kinds?.[pinned];
      if (!kind) throw new Error(`The resource ${pinned} is not pinned`);
      const errors = context.perform(checkJob(pinned, kind), { body, contentType });
      if (errors.length > 0) return reject(`The body is not valid by ${pinned}`, errors);
    }
    return undefined;
  },
});

/** Encryption hides an attachment's content type as well. */
function needsPlaintext(rule: Rule): boolean {
  return resourcesOf(rule).length > 0 || (rule.attachments ?? []).some((wanted) => wanted.contentType);
}

function rejectType(type: string | null, known: string[]): Verdict {
  const reason =
    type === null ? 'The message has no type' : `The type ${JSON.stringify(type)} is unknown here`;
  return reject(reason, bounded([{ field: 'type', message: `must be one of ${known.join(', ')}` }]));
}

function reject(reason: string, errors: FieldError[]): Verdict {
  return { reject: withFirstError(reason, errors), errors };
}
