import type { ConfirmChannel } from 'amqplib';
import { messageOf, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';

export const operationMs = 10_000;

/** The fault of a line on which RabbitMQ stopped answering. */
export const silence = unavailable('RabbitMQ did not answer in time');

/** An AMQP channel that ends for good at its first fault. Whoever uses it then opens another. */
export class Line {
  private readonly waiting = new Set<(error: QuaysideError) => void>();
  private fault: QuaysideError | undefined;

  constructor(
    readonly channel: ConfirmChannel,
    private readonly onEnd: (fault: QuaysideError) => void,
  ) {
    channel.on('error', (error) => this.end(brokerFault(error)));
    channel.on('close', () => this.end(unavailable('The connection to RabbitMQ has ended')));
  }

  get isOpen(): boolean {
    return this.fault === undefined;
  }

  /** amqplib has no deadlines, and under an alarm RabbitMQ simply stops answering. */
  run<Result>(operation: (channel: ConfirmChannel) => Promise<Result>): Promise<Result> {
    if (this.fault) return Promise.reject(this.fault);
    return new Promise<Result>((resolve, reject) => {
      const deadline = setTimeout(() => this.end(silence), operationMs);
      const fail = (fault: QuaysideError): void => {
        clearTimeout(deadline);
        reject(fault);
      };
      this.waiting.add(fail);
      Promise.resolve(this.channel)
        .then(operation)
        .then(resolve, (error: unknown) => this.end(brokerFault(error)))
        .finally(() => {
          clearTimeout(deadline);
          this.waiting.delete(fail);
        });
    });
  }

  /** Closing is also the only way that deliveries are given back: a nack or a cancel would reorder the queue. */
  end(fault = unavailable('The AMQP channel was closed')): void {
    if (this.fault) return;
    this.fault = fault;
    for (const fail of this.waiting) fail(fault);
    // Not at once: amqplib may be in the middle of closing the channel itself.
    setImmediate(() => void this.channel.close().catch(ignore));
    this.onEnd(fault);
  }
}

export function brokerFault(error: unknown): QuaysideError {
  return error instanceof QuaysideError ? error : unavailable(`RabbitMQ failed: ${messageOf(error)}`, error);
}
