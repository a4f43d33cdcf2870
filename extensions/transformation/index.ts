import { defineBuiltIn } from '../built-in.js';
import type { Verdict } from '../contract.js';
import type { Faults } from '../encoding.js';
import { stylesheetJob, type Document } from '../stylesheets/jobs.js';
import { taskModule } from '../task-module.js';
import type { Job } from '../task.js';
import { bounded, withFirstError } from '../validation/findings.js';
import { configure, ruleFor, rulesOf, Settings, type Rule } from './settings.js';

interface Stage {
  job: Job<Document, Document | Faults>;
  /** Continues "The body cannot be". */
  action: string;
}

const convertTask = taskModule('transformation/convert-task');
/** Enough for the largest body on a busy machine. */
const conversionLimitMs = 30_000;

export default defineBuiltIn({
  name: 'transformation',
  summary: 'Rewrites bodies with an XSLT stylesheet, or converts them between XML and JSON',
  kind: 'channel',
  settings: Settings,
  // A stylesheet may read the clock.
  declares: { deterministic: false, leavesBodyAlone: false },
  examples: [
    {
      settings: {
        convert: 'xml-to-json',
        types: { reply: { convert: 'json-to-xml', resultType: 'opinion' } },
      },
      messages: [
        { body: '<application id="17"><applicant>Café Sol</applicant></application>' },
        { body: '<note>Mixed <b>content</b></note>' },
        { type: 'reply', body: { opinion: { isFavourable: true } } },
        { type: 'reply', body: { 'not a name': 1 } },
      ],
    },
  ],
  configure,
  readsBody: (settings) => rulesOf(settings).some((rule) => stagesOf(rule).length > 0),

  publish({ type, body, contentType }, context) {
    const rule = ruleFor(type, context.settings);
    let changed: Document | undefined;
    for (const { job, action } of stagesOf(rule)) {
      const result = context.perform(job, changed ?? { body, contentType });
      if ('errors' in result) return reject(action, result);
      changed = result;
    }
    if (rule.resultType !== undefined) return { change: { ...changed, type: rule.resultType } };
    return changed && { change: changed };
  },
});

function stagesOf({ resource, parameters, timeLimitSeconds, convert, arrays, root }: Rule): Stage[] {
  const conversion = {
    module: convertTask,
    setup: { convert, arrays, root },
    timeLimitMs: conversionLimitMs,
  };
  const stages: Stage[] = [];
  if (convert === 'json-to-xml') stages.push({ job: conversion, action: 'converted to XML' });
  if (resource) {
    const job = {
      ...stylesheetJob(resource, { parameters }),
      timeLimitMs: timeLimitSeconds && timeLimitSeconds * 1000,
    };
    stages.push({ job, action: `transformed by ${resource}` });
  }
  if (convert === 'xml-to-json') {
    stages.push({ job: conversion, action: `converted to JSON${resource ? ` after ${resource}` : ''}` });
  }
  return stages;
}

function reject(action: string, faults: Faults): Verdict {
  const errors = bounded(faults.errors);
  return { reject: withFirstError(`The body cannot be ${action}`, errors), errors };
}
