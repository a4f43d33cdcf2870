import { closeSync, createReadStream, fstatSync, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { lastLines, startCommand } from './command.js';
import type { ServerProcess } from './servers.js';
import type { Command, TetheredProcess } from './tethered-process.js';

const startDeadlineMs = 180_000;
const stopGraceMs = 20_000;

export interface ServerDescription {
  name: string;
  command: Command;
  logFile: string;
  /** What the server logs when it accepts connections. An open port could be somebody else's. */
  readyLine: string;
  stopSignal: NodeJS.Signals;
}

/** A server that runs as a child of this process, and can be stopped, broken and started again. */
export class LocalServer implements ServerProcess {
  private current?: { process: TetheredProcess; logOffset: number };

  constructor(private readonly description: ServerDescription) {}

  get pid(): number | undefined {
    return this.current?.process.child.pid;
  }

  get isRunning(): boolean {
    return this.current?.process.isRunning ?? false;
  }

  async start(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (!this.current?.process.isRunning) this.current = this.launch();
    const { process, logOffset } = this.current;
    try {
      await this.untilReady(process, logOffset, signal);
    } catch (error) {
      // A server that is still booting may not listen to a polite request, and has promised nothing yet.
      await process.stop(this.description.command.orphanSignal ?? 'SIGKILL', stopGraceMs);
      throw error;
    }
  }

  async stop(): Promise<void> {
    await this.current?.process.stop(this.description.stopSignal, stopGraceMs);
  }

  async kill(): Promise<void> {
    await this.current?.process.kill();
  }

  freeze(): Promise<void> {
    this.current?.process.freeze();
    return Promise.resolve();
  }

  thaw(): Promise<void> {
    this.current?.process.thaw();
    return Promise.resolve();
  }

  private launch(): { process: TetheredProcess; logOffset: number } {
    const log = openSync(this.description.logFile, 'a', 0o600);
    try {
      return { logOffset: fstatSync(log).size, process: startCommand(this.description.command, log) };
    } finally {
      closeSync(log);
    }
  }

  private async untilReady(process: TetheredProcess, logOffset: number, signal?: AbortSignal): Promise<void> {
    const { name, logFile, readyLine } = this.description;
    const deadline = Date.now() + startDeadlineMs;
    for (;;) {
      signal?.throwIfAborted();
      const { isRunning } = process;
      const log = await text(createReadStream(logFile, { start: logOffset }));
      if (isRunning && log.includes(readyLine)) return;
      if (!isRunning || Date.now() > deadline) {
        const cause = isRunning ? 'it took too long' : ((await process.ended) ?? 'it ended');
        throw new Error(`${name} did not start (${cause}). The end of ${logFile}:\n${lastLines(log)}`);
      }
      await delay(50);
    }
  }
}
