import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../../sdk/protocol/waiting.js';
import type { Queue } from '../amqp/topology.js';
import type { Core } from '../core.js';
import { condemn, probationMs, prove, unproven } from '../journal/proven-queues.js';
import { probeLabel } from './submission.js';

/** The queues on probation that one run of a lane depends on. While a channel has any, its bodies go into the journal. */
export class Probation {
  private readonly byChannel = new Map<number, Set<Queue[]>>();
  private hasEnded = false;

  constructor(
    private readonly core: Core,
    private readonly onFault: (error: unknown) => void,
  ) {}

  get readerQueues(): Queue[] {
    const queues = [...this.byChannel.values()].flatMap((groups) => [...groups].flat());
    return queues.filter(({ exchange }) => exchange !== undefined);
  }

  concerns(channelId: number): boolean {
    return (this.byChannel.get(channelId)?.size ?? 0) > 0;
  }

  /** Takes queues that have just been declared. `check` resolves if they work, and RabbitMQ has not restarted since. */
  async admit(channelId: number, declared: Queue[], check: () => Promise<void>): Promise<void> {
    const queues = await unproven(this.core.database, declared);
    if (queues.length === 0) return;
    const groups = this.byChannel.get(channelId) ?? new Set();
    this.byChannel.set(channelId, groups.add(queues));
    this.serve(queues, check).then((isProven) => isProven && groups.delete(queues), this.onFault);
  }

  close(): void {
    this.hasEnded = true;
  }

  private async serve(queues: Queue[], check: () => Promise<void>): Promise<boolean> {
    for (;;) {
      await sleep(probationMs, undefined, { ref: false });
      if (this.hasEnded) return false;
      await check();
      if (await prove(this.core.database, queues)) return true;
    }
  }
}

/** Deletes those of the queues that do not answer and are still on probation. Whoever needs them declares them anew. */
export async function replace(core: Core, suspects: Queue[]): Promise<void> {
  const { database, log, rabbit } = core;
  for (const queue of await unproven(database, suspects)) {
    if ((await answers(core, queue)) || !(await condemn(database, queue))) continue;
    log.warn('Replacing a new queue that does not answer; its messages are safe elsewhere', {
      queue: queue.name,
    });
    await rabbit.deleteQueue(queue);
  }
}

async function answers(core: Core, queue: Queue): Promise<boolean> {
  const publisher = await core.rabbit.openPublisher();
  const confirmed = publisher.publish(queue, probeLabel(core)).then(() => true);
  return within(3000, confirmed, () => false).finally(() => publisher.close());
}
