import type { Log } from '../../platform/log.js';
import type { QuaysideError } from '../../sdk/protocol/errors.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import { ConnectionPool } from './connections.js';
import { type Arrival, Consumer } from './consumer.js';
import type { Line } from './line.js';
import { Publisher } from './publisher.js';
import { declare, type Queue, Topology } from './topology.js';

/** An alarm blocks every connection that has published, so consumers have their own, and go on draining. */
export class Rabbit {
  readonly topology: Topology;
  private readonly publishing: ConnectionPool;
  private readonly consuming: ConnectionPool;

  constructor(urls: string[], installation: string, log: Log) {
    this.topology = new Topology(installation);
    this.publishing = new ConnectionPool(urls, 'publishing', log);
    this.consuming = new ConnectionPool(urls, 'consuming', log);
  }

  /** Stays true for the moment that it takes to move to another node. */
  isReachable(): boolean {
    return Math.max(this.publishing.disconnectedMs(), this.consuming.disconnectedMs()) < 1500;
  }

  /** Rejects, with the cause, while messages cannot be published. RabbitMQ tells of an alarm only those who try. */
  readonly check = coalesce(async () => {
    const line = await this.publishing.open();
    try {
      await line.run((channel) => {
        channel.publish('', '', Buffer.alloc(0));
        return channel.waitForConfirms();
      });
    } finally {
      line.end();
    }
  });

  async openPublisher(onEnd?: (fault: QuaysideError) => void): Promise<Publisher> {
    return new Publisher(await this.publishing.open(onEnd));
  }

  /** The consumer takes nothing until it is started. */
  async openConsumer(
    onArrival: (arrival: Arrival) => void,
    onEnd: (fault: QuaysideError) => void,
  ): Promise<Consumer> {
    return new Consumer(await this.consuming.open(onEnd), onArrival);
  }

  /** Creates the queue if it is missing, and returns how many parcels wait in it. */
  declare(queue: Queue): Promise<number> {
    return this.withLine((line) => declare(line, queue));
  }

  async deleteQueue({ name }: Queue): Promise<void> {
    await this.withLine((line) => line.run((channel) => channel.deleteQueue(name)));
  }

  async deleteExchange(name: string): Promise<void> {
    await this.withLine((line) => line.run((channel) => channel.deleteExchange(name)));
  }

  async close(): Promise<void> {
    await Promise.all([this.publishing.close(), this.consuming.close()]);
  }

  private async withLine<Result>(work: (line: Line) => Promise<Result>): Promise<Result> {
    const line = await this.consuming.open();
    try {
      return await work(line);
    } finally {
      line.end();
    }
  }
}
