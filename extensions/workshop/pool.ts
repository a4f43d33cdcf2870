import type { Limits } from './limits.js';
import { Warden } from './warden.js';
import { Worker } from './worker.js';

/** The processes of a workshop: started on demand, up to a bound, and ended when idle. */
export class Pool {
  private readonly workers = new Set<Worker>();
  /** With the timer that ends each, the longest idle first. */
  private readonly idle = new Map<Worker, NodeJS.Timeout>();
  private readonly warden = new Warden();

  constructor(
    private readonly limits: Limits,
    private readonly onVacancy: () => void,
  ) {}

  countHolders(key: string): number {
    return [...this.workers].filter((worker) => worker.tasks.has(key)).length;
  }

  /** An idle process that has prepared the task. The last one used, so that spare ones come to an end. */
  takeHolder(key: string): Worker | undefined {
    const holder = [...this.idle.keys()].findLast((worker) => worker.tasks.has(key) && !worker.isEnding);
    return holder && this.take(holder);
  }

  /**
   * A process to prepare a task in. A new one while there is room, since a task that turns out to be slow would
   * keep the others in its process from their work. If there is none to be had, `onVacancy` is called when there is.
   */
  takeAny(confinedTo: string | undefined): Worker | undefined {
    const hasRoom = this.workers.size < this.limits.processes;
    const idle = [...this.idle.keys()].filter((worker) => !worker.isEnding);
    const fitting = idle.find(
      (worker) => worker.confinedTo === confinedTo && !(hasRoom && worker.tasks.size > 0),
    );
    if (fitting) return this.take(fitting);
    if (hasRoom) return this.start(confinedTo);
    if (!idle[0]) return undefined;
    this.take(idle[0]).stop();
    return this.start(confinedTo);
  }

  giveBack(worker: Worker): void {
    if (worker.isEnding) return;
    this.idle.set(worker, setTimeout(() => worker.stop(), this.limits.idleMs).unref());
  }

  async close(): Promise<void> {
    for (const worker of this.workers) worker.stop();
    await Promise.all([...this.workers].map((worker) => worker.ended));
  }

  private take(worker: Worker): Worker {
    clearTimeout(this.idle.get(worker));
    this.idle.delete(worker);
    return worker;
  }

  private start(confinedTo: string | undefined): Worker {
    const worker = new Worker(confinedTo, this.limits.memoryMiB);
    this.workers.add(worker);
    this.tellWarden();
    void worker.ended.then(() => {
      this.workers.delete(this.take(worker));
      this.tellWarden();
      this.onVacancy();
    });
    return worker;
  }

  private tellWarden(): void {
    this.warden.watch([...this.workers].flatMap((worker) => worker.processId ?? []));
  }
}
