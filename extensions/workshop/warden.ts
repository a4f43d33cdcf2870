import { spawn, type ChildProcess } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { taskModule } from '../task-module.js';

/** A small process that lives while there are workers, and ends them if the gateway is killed. */
export class Warden {
  private child: ChildProcess | undefined;

  watch(processIds: number[]): void {
    if (processIds.length > 0) this.child ??= this.start();
    this.child?.stdin?.write(`${JSON.stringify(processIds)}\n`);
    if (processIds.length > 0) return;
    this.child?.stdin?.end();
    this.child = undefined;
  }

  private start(): ChildProcess {
    const program = fileURLToPath(taskModule('workshop/warden-main'));
    const child: ChildProcess = spawn(process.execPath, [program], {
      env: {},
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const forget = (): void => {
      if (this.child === child) this.child = undefined;
    };
    child.on('error', forget).on('exit', forget).unref();
    // It has no pipe if the system is out of file descriptors.
    child.stdin?.on('error', forget);
    return child;
  }
}
