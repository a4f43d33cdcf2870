import { isDeepStrictEqual } from 'node:util';
import type { Job, JobResult, Performer } from '../task.js';

interface Request {
  job: Job<unknown, unknown>;
  jobKey: string;
  input: unknown;
  result?: JobResult<unknown>;
}

/** The first call that lacks its finding has it in the next pass, unless it asks for something else each time. */
const mostTries = 8;

const jobKeys = new WeakMap<object, string>();

/** The results of heavy work, kept from one pass to the next, and the work that the present pass has found lacking. */
export class Findings {
  private readonly requests = new Map<string, Request>();
  private readonly timesFirst = new Map<string, number>();
  private wanted = new Set<Request>();

  get isWanting(): boolean {
    return this.wanted.size > 0;
  }

  /** `call` names one call of `perform`, by one step, for one message. Undefined means that the work is noted. */
  find(call: string, job: Job<unknown, unknown>, input: unknown): JobResult<unknown> | undefined {
    const jobKey = keyOf(job);
    const earlier = this.requests.get(call);
    if (earlier?.jobKey === jobKey && isDeepStrictEqual(earlier.input, input)) {
      if (!earlier.result) this.wanted.add(earlier);
      return earlier.result;
    }
    if (!this.isWanting) {
      const tries = 1 + (this.timesFirst.get(call) ?? 0);
      if (tries > mostTries) return { failure: 'It asks for other work each time that it runs' };
      this.timesFirst.set(call, tries);
    }
    const request = { job, jobKey, input };
    this.requests.set(call, request);
    this.wanted.add(request);
    return undefined;
  }

  async perform(performer: Performer): Promise<void> {
    const batches = new Map<string, { job: Request['job']; requests: Request[] }>();
    for (const request of this.wanted) {
      const batch = batches.get(request.jobKey) ?? { job: request.job, requests: [] };
      batches.set(request.jobKey, batch);
      batch.requests.push(request);
    }
    // In turn, so that one channel does not occupy a process for each of its jobs.
    for (const { job, requests } of batches.values()) {
      const results = await performer.run(
        job,
        requests.map(({ input }) => input),
      );
      requests.forEach((request, index) => (request.result = results[index]));
    }
  }

  beginPass(): void {
    this.wanted = new Set();
  }
}

function keyOf(job: Job<unknown, unknown>): string {
  const key = jobKeys.get(job) ?? JSON.stringify(job);
  jobKeys.set(job, key);
  return key;
}
