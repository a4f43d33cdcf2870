import * as cast from './cast.js';
import type { Deployment } from './deployment.js';
import { openHttpDoor, openSdkDoor } from './doors.js';
import { enrol } from './members.js';
import { Owner } from './owner.js';
import { Random } from './random.js';
import { flowName, type Progress, ReceiverProcess } from './receiver-process.js';
import { now, type Recorder } from './recorder.js';
import { Sender } from './sender.js';
import { attachWebhooks } from './webhooks.js';

export interface Folders {
  directory: string;
  build: string;
  history: string;
}

/** The members at work, and how far their messages have got. */
export class Traffic {
  private readonly sending = new AbortController();
  private readonly moderating = new AbortController();

  private constructor(
    readonly owner: Owner,
    readonly receivers: ReceiverProcess[],
    private readonly senders: Sender[],
    private readonly progress: Progress,
    readonly ownerToken: string,
  ) {}

  static async prepare(
    deployment: Deployment,
    folders: Folders,
    seed: number,
    recorder: Recorder,
  ): Promise<Traffic> {
    const { url } = deployment;
    const tokenOf = await enrol(deployment);
    const owner = new Owner(deployment, tokenOf(cast.owner), recorder);
    recorder.record({ kind: 'link', from: cast.linked.from, channel: cast.linked.to, at: now() });
    for (const entitlement of cast.entitlements) await owner.change('grant', entitlement);

    const senders: Sender[] = [];
    for (const role of cast.senders) {
      const door = await (role.door === 'sdk' ? openSdkDoor : openHttpDoor)(url, tokenOf(role.member), role);
      senders.push(new Sender(role, door, new Random(seed, `${role.member} ${role.channel}`), recorder));
    }
    const progress: Progress = new Map();
    const receivers: ReceiverProcess[] = [];
    for (const role of cast.receivers) {
      const token = tokenOf(role.member);
      const endpoint = role.door === 'webhook' ? await attachWebhooks(url, token, role.channels) : undefined;
      const settings = { role, url, token, history: folders.history, endpoint };
      receivers.push(new ReceiverProcess(settings, folders, progress));
    }
    return new Traffic(owner, receivers, senders, progress, tokenOf(cast.owner));
  }

  get confirmed(): number {
    return this.senders.reduce((total, { confirmed }) => total + confirmed, 0);
  }

  start(perSecond: number): void {
    for (const receiver of this.receivers) receiver.start();
    for (const sender of this.senders) void sender.run(perSecond * sender.role.share, this.sending.signal);
    void this.owner.moderate(this.moderating.signal);
  }

  /** The flows that have yet to deliver a message that was sent at or after a time. */
  flowsBehind(timeFor: (sender: Sender) => number): string[] {
    return this.senders.flatMap((sender) =>
      cast.entitlements
        .filter(({ channel, right }) => cast.carries(channel, sender.role.channel) && right === 'read')
        .map(({ channel, member }) => flowName(sender.role.member, channel, member))
        .filter((flow) => (this.progress.get(flow) ?? 0) < timeFor(sender)),
    );
  }

  unfinished(): string[] {
    const waiting = this.senders.filter(({ isAnswered }) => !isAnswered);
    return [
      ...waiting.map(({ role }) => `answers to ${role.member} in ${role.channel}`),
      ...this.flowsBehind(({ lastOwedAt }) => lastOwedAt),
    ];
  }

  stopSending(): void {
    this.sending.abort();
  }

  async stop(): Promise<void> {
    this.sending.abort();
    this.moderating.abort();
    await Promise.all(this.receivers.map((receiver) => receiver.kill()));
    for (const sender of this.senders) sender.giveUp();
  }
}
