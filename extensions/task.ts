/**
 * Heavy work, which runs in another process. `module` is the URL of a module whose default export is a `Task`.
 * Setup, input and finding cross by structured clone.
 */
export interface Job<Input, Finding> {
  module: string;
  /** JSON. Jobs with equal module, setup and resource share one prepared task. */
  setup?: unknown;
  /** `NAME:VERSION` of a resource, whose compiled form the task is given. */
  resource?: string;
  /** For code that is not trusted: no files, no network, no environment, no code from strings. */
  isConfined?: boolean;
  /** For one input, and also for preparing the task. */
  timeLimitMs?: number;
  /** Where inputs have several authors: one that ends its process fails the rest of its author's, and no others. */
  authorOf?(input: Input): string;
  /** Never set; it only carries the types. */
  types?: (input: Input) => Finding;
}

/** Prepares once, and returns the function for each input. If either throws, the step fails with that reason. */
export type Task<Setup, Input, Finding> = (
  setup: Setup,
  resource: Buffer | undefined,
) => Perform<Input, Finding> | Promise<Perform<Input, Finding>>;

type Perform<Input, Finding> = (input: Input) => Finding | Promise<Finding>;

export type JobResult<Finding> = { finding: Finding } | { failure: string };

/** Where jobs are done. */
export interface Performer {
  /** One result for each input, in their order. Rejects only if the job could not be tried, which is worth repeating. */
  run<Input, Finding>(job: Job<Input, Finding>, inputs: Input[]): Promise<JobResult<Finding>[]>;
}
