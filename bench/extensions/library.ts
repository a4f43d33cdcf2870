import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Measurement, SelfMeasuring, Workload } from '../workload.js';
import type * as libraries from './libraries.js';
import type { Order } from './library-thread.js';

/** A library in a thread of its own, since its heap would slow down every garbage collection of the SDK's. */
export class Library implements SelfMeasuring {
  private readonly thread: Worker;

  constructor(name: keyof typeof libraries, ...parameters: string[]) {
    this.thread = new Worker(new URL('library-thread.js', import.meta.url), {
      workerData: { name, parameters },
    });
    this.thread.unref();
  }

  measure(workload: Workload): Promise<Measurement> {
    return this.ask({ workload });
  }

  async resultsOf(bodies: Buffer[]): Promise<Buffer[]> {
    return (await this.ask<Uint8Array[]>({ bodies })).map((result) => Buffer.from(result));
  }

  private async ask<Answer>(order: Order): Promise<Answer> {
    this.thread.postMessage(order);
    const [answer] = (await once(this.thread, 'message')) as [Answer];
    return answer;
  }
}
