import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { familyOf, isAmong, listProcesses, type RunningProcess, signalIfAlive } from './process-table.js';

export interface Command extends Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'> {
  file: string;
  args: string[];
  /** Opened here and handed to the program as descriptor 3. */
  sharedDirectory?: string;
  /** What ends the program and its children at once if this process dies first. SIGKILL by default. */
  orphanSignal?: NodeJS.Signals;
}

/**
 * The first line of input names a process group. Each later one lists the processes now frozen, or releases
 * the watchdog. If the input just ends, the launcher has died, however abruptly, and the group must go too.
 * Children outside the group end when their parent does, provided that they are thawed.
 */
const watchdogScript = `
read -r group || exit 0
frozen=
while read -r line; do
  [ "$line" = released ] && exit 0
  frozen=$line
done
kill -s "$1" -- "-$group"
kill -s CONT -- "-$group" $frozen
for second in 1 2 3 4 5 6 7 8 9 10; do
  kill -s 0 -- "-$group" || exit 0
  sleep 1
done
kill -s KILL -- "-$group"`;

/** A program that cannot outlive this process. It has its own session, so Ctrl-C reaches only the launcher. */
export class TetheredProcess {
  readonly child: ChildProcess;
  /** Resolves, once the watchdog has gone too, to how the program ended; undefined means success. */
  readonly ended: Promise<string | undefined>;
  private readonly watchdogInput: Writable;

  constructor(command: Command, stdio: SpawnOptions['stdio']) {
    const { file, args, cwd, env, uid, gid, orphanSignal = 'SIGKILL' } = command;
    const watchdog = spawn('/bin/sh', ['-c', watchdogScript, 'quayside-watchdog', orphanSignal.slice(3)], {
      cwd: '/',
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.watchdogInput = watchdog.stdin;
    const watchdogEnded = once(watchdog, 'exit').catch(() => undefined);
    watchdog.stdin.on('error', () => undefined); // A watchdog that is gone needs no release.
    try {
      this.child = spawn(file, args, { cwd, env, uid, gid, stdio, detached: true });
    } catch (error) {
      watchdog.stdin.end();
      throw error;
    }
    const { pid } = this.child;
    if (pid !== undefined) watchdog.stdin.write(`${pid}\n`);
    this.ended = describeEnd(this.child).then(async (failure) => {
      watchdog.stdin.end(pid === undefined ? '' : 'released\n');
      await watchdogEnded;
      return failure;
    });
  }

  get isRunning(): boolean {
    return this.child.pid !== undefined && this.child.exitCode === null && this.child.signalCode === null;
  }

  freeze(): RunningProcess[] {
    this.child.kill('SIGSTOP'); // First, so that it starts no children behind the listing.
    return this.signalFamily('SIGSTOP');
  }

  thaw(): RunningProcess[] {
    return this.signalFamily('SIGCONT');
  }

  async kill(): Promise<void> {
    const family = this.freeze();
    for (const { pid } of family) signalIfAlive(pid, 'SIGKILL');
    await this.sweep(family);
  }

  /** Asks the program to end, and kills it if it has not within the grace period. */
  async stop(signal: NodeJS.Signals, graceMs: number): Promise<void> {
    const family = this.thaw();
    this.child.kill(signal);
    await Promise.race([this.ended, delay(graceMs, undefined, { ref: false })]);
    await this.kill();
    await this.sweep(family);
  }

  private signalFamily(signal: 'SIGSTOP' | 'SIGCONT'): RunningProcess[] {
    const family = this.isRunning && this.child.pid !== undefined ? familyOf(this.child.pid) : [];
    const pids = family.map(({ pid }) => pid);
    if (pids.length > 0) this.watchdogInput.write(`${signal === 'SIGSTOP' ? pids.join(' ') : ''}\n`);
    for (const pid of pids) signalIfAlive(pid, signal);
    return family;
  }

  private async sweep(family: RunningProcess[]): Promise<void> {
    let remaining = family;
    while (remaining.length > 0) {
      const processes = listProcesses();
      remaining = remaining.filter((member) => isAmong(member, processes));
      for (const { pid } of remaining) signalIfAlive(pid, 'SIGKILL');
      await delay(10);
    }
    await this.ended;
  }
}

function describeEnd(child: ChildProcess): Promise<string | undefined> {
  return new Promise((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('close', (code, signal) =>
      resolve(code === 0 ? undefined : (signal ?? `exit code ${code ?? '?'}`)),
    );
  });
}
