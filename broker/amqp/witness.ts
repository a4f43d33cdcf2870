import type { ConnectionPool } from './connections.js';
import type { Line } from './line.js';
import { withLine } from './with-line.js';

/** How far the database had got. */
export interface WitnessNote {
  incarnation: number;
  pulse: number;
  version: number;
  lastChannel: number;
  lastReader: number;
}

/** The virtual host's default may be a quorum queue, which would drop a note that has been read 20 times. */
const latestOnly = { durable: true, maxLength: 1, arguments: { 'x-queue-type': 'classic' } };
const whileAttended = { durable: true, autoDelete: true };

/**
 * What RabbitMQ can tell of an installation when its database has been set back, in two queues that no incarnation
 * owns: one holds the latest note, and the other has a consumer for each running gateway.
 */
export class Witness {
  private readonly notes: string;
  private readonly attendance: string;
  private attending: Line | undefined;

  constructor(
    installation: string,
    private readonly publishing: ConnectionPool,
    private readonly consuming: ConnectionPool,
  ) {
    this.notes = `quayside.${installation}.witness`;
    this.attendance = `quayside.${installation}.gateways`;
  }

  /** The note is hidden from others while it is being read, so readers must take turns. */
  read(): Promise<WitnessNote | undefined> {
    return withLine(this.consuming, (line) =>
      line.run(async (channel) => {
        await channel.assertQueue(this.notes, latestOnly);
        const message = await channel.get(this.notes);
        if (!message) return undefined;
        channel.nack(message);
        await channel.checkQueue(this.notes);
        return JSON.parse(message.content.toString()) as WitnessNote;
      }),
    );
  }

  write(note: WitnessNote): Promise<void> {
    return withLine(this.publishing, (line) =>
      line.run(async (channel) => {
        await channel.assertQueue(this.notes, latestOnly);
        channel.sendToQueue(this.notes, Buffer.from(JSON.stringify(note)), { persistent: true });
        await channel.waitForConfirms();
      }),
    );
  }

  /** Counts this gateway as running, until its connection ends. */
  async attend(): Promise<void> {
    if (this.attending?.isOpen) return;
    const line = (this.attending = await this.consuming.open());
    await line.run(async (channel) => {
      await channel.assertQueue(this.attendance, whileAttended);
      await channel.consume(this.attendance, () => line.end());
    });
  }

  countGateways(): Promise<number> {
    return withLine(this.consuming, (line) =>
      line.run(async (channel) => (await channel.assertQueue(this.attendance, whileAttended)).consumerCount),
    );
  }
}
