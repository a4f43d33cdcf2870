import { fork, type ChildProcess } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { getPriority, setPriority } from 'node:os';
import { fileURLToPath } from 'node:url';
import { unavailable } from '../../sdk/protocol/errors.js';
import { taskModule } from '../task-module.js';
import { confinementOptions } from './confinement.js';
import { turnMs } from './limits.js';
import type { Order, Report } from './orders.js';

/** The process ended over an order. `death` continues a sentence that begins "The task". */
export type Answer = Report | { death: string };

const mebibyte = 1024 * 1024;
const wasmPagesPerMebibyte = 16;
/** Half of what systems give a main thread. Stylesheets loop by recursion. */
const stackKiB = 4000;
const checkEveryMs = 50;
/** For a process with slow work: behind everything else, yet not so far that a busy machine starves it. */
const niceness = 10;

/** One child process, which carries out one order at a time. */
export class Worker {
  /** The keys of the tasks that it has prepared, the least recently used first. */
  readonly tasks = new Set<string>();
  readonly ended: Promise<void>;
  isEnding = false;
  private readonly child: ChildProcess;
  private pending: { isTurn: boolean; resolve(answer: Answer): void; reject(error: Error): void } | undefined;
  private lastWords = '';

  /** A confined process can read only the module that it is `confinedTo`. */
  constructor(
    readonly confinedTo: string | undefined,
    private readonly memoryMiB: number,
  ) {
    this.child = fork(fileURLToPath(taskModule('workshop/worker-main')), {
      execArgv: [
        `--max-old-space-size=${Math.floor(memoryMiB * 0.75)}`,
        `--wasm-max-mem-pages=${memoryMiB * wasmPagesPerMebibyte}`,
        `--stack-size=${stackKiB}`,
        // Its priority is that of its main thread alone, and helper threads would take other channels' cores.
        '--single-threaded-gc',
        '--no-warnings',
        ...(confinedTo === undefined ? [] : confinementOptions(confinedTo)),
      ],
      env: {},
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.ended = new Promise((resolve) => this.listen(resolve));
  }

  get processId(): number | undefined {
    return this.child.pid;
  }

  /** Rejects if the process was lost through no fault of the order. */
  async ask(order: Order, limitMs: number): Promise<Answer> {
    if (this.isEnding) throw unavailable('A worker process has ended');
    this.lastWords = '';
    // Counted in ticks, so that a pause of the gateway itself is not held against the task.
    let waitedMs = 0;
    const watch = setInterval(() => {
      waitedMs += checkEveryMs;
      if (waitedMs === 4 * checkEveryMs && 'inputs' in order) this.lowerPriority();
      if (waitedMs > limitMs + turnMs) this.kill(`took longer than its limit of ${limitMs} ms`);
      else void this.checkMemory();
    }, checkEveryMs);
    try {
      return await new Promise((resolve, reject) => {
        this.pending = { isTurn: 'inputs' in order, resolve, reject };
        // A failed write means that the process is gone, and its end tells why.
        this.child.send(order, () => undefined);
      });
    } finally {
      this.pending = undefined;
      clearInterval(watch);
    }
  }

  stop(cause?: unknown): void {
    this.pending?.reject(unavailable('A worker process was stopped', cause));
    this.isEnding = true;
    this.child.ref();
    if (this.processId !== undefined) this.child.kill('SIGKILL');
  }

  private listen(onEnd: () => void): void {
    const { child } = this;
    child.on('message', (report: Report) => this.receive(report));
    child.on('error', (error) => this.stop(error));
    child.on('exit', () => {
      this.isEnding = true;
      onEnd();
    });
    child.on('close', (code, signal) => {
      // These two reach a worker only while it starts.
      if (signal === 'SIGINT' || signal === 'SIGTERM') this.stop();
      else this.kill(this.causeOfEnd(code, signal));
      onEnd();
    });
    child.stderr?.on('data', (text: Buffer) => {
      this.lastWords = (this.lastWords + text.toString()).slice(-8192);
    });
    // An idle worker does not keep its parent alive.
    child.unref();
    child.channel?.unref();
    (child.stderr as Socket | null)?.unref();
  }

  private receive(report: Report): void {
    if (report.residentBytes > this.memoryMiB * mebibyte) this.kill(this.memoryOverrun);
    else this.pending?.resolve(report);
    // Memory that one input took and that is not given back must not count against a later one.
    const isBloated = report.residentBytes > (this.memoryMiB * mebibyte) / 2;
    if (report.isDamaged || (isBloated && this.pending?.isTurn)) this.stop();
  }

  /** For good, since only the superuser could raise it again. */
  private lowerPriority(): void {
    if (this.processId !== undefined && !this.isEnding)
      setPriority(this.processId, Math.min(getPriority() + niceness, 19));
  }

  private kill(death: string): void {
    this.pending?.resolve({ death });
    this.stop();
  }

  private get memoryOverrun(): string {
    return `needed more memory than its limit of ${this.memoryMiB} MiB`;
  }

  private causeOfEnd(code: number | null, signal: string | null): string {
    if (/out of memory|invalid (array|table) (length|size)/i.test(this.lastWords)) return this.memoryOverrun;
    const uncaught = /^\w*Error\b.*/m.exec(this.lastWords)?.[0];
    return `crashed its process (${uncaught ?? signal ?? `exit code ${String(code)}`})`;
  }

  /** V8 does not limit buffers. Where there is no /proc, they are counted only when the process reports. */
  private async checkMemory(): Promise<void> {
    const status = await readFile(`/proc/${String(this.processId)}/status`, 'utf8').catch(() => '');
    const residentKiB = Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1]);
    if (residentKiB > this.memoryMiB * 1024) this.kill(this.memoryOverrun);
  }
}
