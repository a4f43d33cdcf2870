import type { ResourceKind } from '../../sdk/protocol/api/resources.js';
import type { FieldError } from '../../sdk/protocol/errors.js';
import type { Faults } from '../encoding.js';
import type { Document } from '../stylesheets/jobs.js';
import { taskModule } from '../task-module.js';
import type { Job } from '../task.js';
import type { Bundle } from './bundle.js';

/** A stylesheet is only recognised here; it is compiled elsewhere, confined. */
export type Compilation = { kind: 'xml-schema' | 'json-schema'; compiled: Buffer } | { kind: 'stylesheet' };

export const compileSchema: Job<Bundle, Compilation | Faults> = {
  module: taskModule('validation/compile-task'),
  timeLimitMs: 60_000,
};

const checkers: Record<ResourceKind, Job<Document, FieldError[]>> = {
  'xml-schema': { module: taskModule('validation/xml-schema/task') },
  'json-schema': { module: taskModule('validation/json-schema/task') },
  stylesheet: { module: taskModule('validation/schematron/task'), isConfined: true, timeLimitMs: 30_000 },
};

export function checkJob(pinned: string, kind: ResourceKind): Job<Document, FieldError[]> {
  return { ...checkers[kind], resource: pinned };
}
