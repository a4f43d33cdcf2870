import type { Faults } from '../encoding.js';
import { taskModule } from '../task-module.js';
import type { Job } from '../task.js';

export interface Document {
  body: Buffer;
  contentType: string;
}

export interface StylesheetSource {
  entry: string;
  files: Record<string, Buffer>;
}

export interface StylesheetOptions {
  /** Values for the stylesheet's global `xsl:param`s. */
  parameters?: Record<string, string>;
}

export const compileStylesheet: Job<StylesheetSource, { compiled: Buffer } | Faults> = {
  module: taskModule('stylesheets/compile-task'),
  isConfined: true,
  timeLimitMs: 300_000,
};

/** `errors` mean that the document is at fault. If the stylesheet is, the job fails. */
export function stylesheetJob(
  pinned: string,
  options: StylesheetOptions = {},
): Job<Document, Document | Faults> {
  return { module: taskModule('stylesheets/run-task'), setup: options, resource: pinned, isConfined: true };
}
