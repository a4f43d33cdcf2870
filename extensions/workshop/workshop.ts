import type { Log } from '../../platform/log.js';
import type { Job, JobResult, Performer } from '../task.js';

export interface WorkshopOptions {
  /** The compiled form of `NAME:VERSION`. */
  loadResource?: (pinned: string) => Promise<Buffer>;
  log?: Log;
}

export class Workshop implements Performer {
  constructor(readonly options: WorkshopOptions = {}) {}

  run<Input, Finding>(job: Job<Input, Finding>, inputs: Input[]): Promise<JobResult<Finding>[]> {
    return Promise.resolve(inputs.map(() => ({ failure: `${job.module} cannot be run yet` })));
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
