import type { RegistryState } from '../../admin-service/registry/entities.js';
import type { Log } from '../../platform/log.js';
import type { QuaysideError } from '../../sdk/protocol/errors.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import { ConnectionPool } from './connections.js';
import { type Arrival, Consumer } from './consumer.js';
import { drain, type Drained, exists } from './leftovers.js';
import { Publisher } from './publisher.js';
import { declare, type Queue, Topology } from './topology.js';
import { withLine } from './with-line.js';
import { Witness } from './witness.js';

export type Identity = Pick<RegistryState, 'installation' | 'incarnation'>;

/** An alarm blocks every connection that has published, so consumers have their own, and go on draining. */
export class Rabbit {
  readonly topology: Topology;
  readonly witness: Witness;
  private readonly publishing: ConnectionPool;
  private readonly consuming: ConnectionPool;

  constructor(urls: string[], { installation, incarnation }: Identity, log: Log) {
    this.topology = new Topology(installation, incarnation);
    this.publishing = new ConnectionPool(urls, 'publishing', log);
    this.consuming = new ConnectionPool(urls, 'consuming', log);
    this.witness = new Witness(installation, this.publishing, this.consuming);
  }

  /** Stays true for the moment that it takes to move to another node. */
  isReachable(): boolean {
    return Math.max(this.publishing.disconnectedMs(), this.consuming.disconnectedMs()) < 1500;
  }

  /** Rejects, with the cause, while messages cannot be published. RabbitMQ tells of an alarm only those who try. */
  readonly check = coalesce(() =>
    withLine(this.publishing, (line) =>
      line.run((channel) => {
        channel.publish('', '', Buffer.alloc(0));
        return channel.waitForConfirms();
      }),
    ),
  );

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
    return withLine(this.consuming, (line) => declare(line, queue));
  }

  exists(queue: Queue): Promise<boolean> {
    return withLine(this.consuming, (line) => exists(line, queue));
  }

  /** Empties a queue that nobody else uses. A parcel leaves it once `keep` has resolved. */
  drain(queue: Queue, keep: (parcels: Drained[]) => Promise<void>): Promise<void> {
    return withLine(this.consuming, (line) => drain(line, queue, keep));
  }

  async deleteQueue({ name }: Queue): Promise<void> {
    await withLine(this.consuming, (line) => line.run((channel) => channel.deleteQueue(name)));
  }

  async deleteExchange(name: string): Promise<void> {
    await withLine(this.consuming, (line) => line.run((channel) => channel.deleteExchange(name)));
  }

  async close(): Promise<void> {
    await Promise.all([this.publishing.close(), this.consuming.close()]);
  }
}
