import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { TetheredProcess } from '../../cli/launcher/tethered-process.js';
import type { ReceiverRole } from './cast.js';
import type { EndpointSettings } from './webhooks.js';

export interface ReceiverSettings {
  role: ReceiverRole;
  url: string;
  token: string;
  history: string;
  /** Only for a receiver that is a webhook. */
  endpoint?: EndpointSettings;
}

/** For each flow, when the latest message to arrive was sent. */
export type Progress = Map<string, number>;

export function flowName(sender: string, channel: string, member: string): string {
  return `${sender} > ${channel} > ${member}`;
}

/** A receiver in a process of its own, which can be killed, frozen and started again. */
export class ReceiverProcess {
  private current: TetheredProcess | undefined;

  constructor(
    readonly settings: ReceiverSettings,
    private readonly folders: { build: string; directory: string },
    private readonly progress: Progress,
  ) {}

  get isRunning(): boolean {
    return this.current?.isRunning ?? false;
  }

  start(): void {
    const log = openSync(join(this.folders.directory, `${this.settings.role.instance}.log`), 'a');
    const args = [join(this.folders.build, 'bench/chaos/receiver-main.js')];
    const env = { CHAOS_RECEIVER: JSON.stringify(this.settings) };
    this.current = new TetheredProcess({ file: process.execPath, args, env }, ['ignore', 'pipe', log]);
    closeSync(log);
    const { stdout } = this.current.child;
    if (stdout) createInterface(stdout).on('line', (line) => this.noteProgress(line));
  }

  async kill(): Promise<void> {
    await this.current?.kill();
  }

  freeze(): void {
    this.current?.freeze();
  }

  thaw(): void {
    this.current?.thaw();
  }

  private noteProgress(line: string): void {
    for (const [flow, sentAt] of Object.entries(JSON.parse(line) as Record<string, number>)) {
      this.progress.set(flow, Math.max(sentAt, this.progress.get(flow) ?? 0));
    }
  }
}
