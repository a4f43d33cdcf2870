import type { Delivery } from '../delivery.js';
import type { Gateway } from '../gateway.js';
import type { Message } from '../message.js';
import { channelOf, type Target } from '../outgoing.js';
import { invalid, QuaysideError } from '../protocol/errors.js';
import type { Receiver } from '../receiver.js';
import type { ReceiveOptions } from '../receiving.js';
import { type Client, type Database, inTransaction } from './database.js';
import { InboxRecords } from './inbox-records.js';
import { install } from './schema/install.js';

/** Returning commits what was done on `transaction`, and then acknowledges. Throwing rolls it back, and retries. */
export type InboxHandler<Handle> = (message: Omit<Message, 'acknowledge'>, transaction: Handle) => unknown;

export interface InboxOptions extends ReceiveOptions {
  /** How long the record of a handled message is kept. 30 unless given. */
  keepDays?: number;
}

export function inbox<Handle extends Client>(gateway: Gateway, database: Database<Handle>): Inbox<Handle> {
  return new Inbox(gateway, database);
}

/** Rolls back a transaction whose handler has rejected the message, or asked to have it again. */
class PutOff extends Error {}

export class Inbox<Handle extends Client> {
  constructor(
    private readonly gateway: Gateway,
    private readonly database: Database<Handle>,
  ) {}

  /**
   * Like `gateway.receive`, but each message is handled in a transaction that also records it. So the handler's
   * writes, and what it puts in the outbox, take effect once, however often the message comes.
   */
  async receive(
    target: Target,
    handler: InboxHandler<Handle>,
    options: InboxOptions = {},
  ): Promise<Receiver> {
    const { gateway, database } = this;
    const { keepDays = 30, onError } = options;
    if (!(keepDays >= 1 && keepDays <= 36_500)) throw invalid('keepDays', 'must be from 1 to 36,500');
    await install(database);
    const records = new InboxRecords(database, gateway.member, channelOf(target), keepDays);

    const handle = async (message: Message): Promise<void> => {
      message.acknowledge = refuseAcknowledgement;
      try {
        const wasNew = await this.handleOnce(message as Delivery, handler, records);
        // Not before now: after a long absence, the first messages are those whose records are needed.
        if (wasNew) records.pruneIfDue().catch((error: unknown) => onError?.(error));
      } catch (error) {
        if (!(error instanceof PutOff)) throw error;
      }
    };
    return gateway.receive(target, handle, options);
  }

  private handleOnce(
    message: Delivery,
    handler: InboxHandler<Handle>,
    records: InboxRecords,
  ): Promise<boolean> {
    return inTransaction(this.database, async ({ client, handle }) => {
      if (!(await records.add(client, message))) return false;
      if (await records.mayHaveForgotten(client, message))
        await message.reject('The inbox cannot tell whether it has handled a message this old');
      else await handler(message, handle);
      if (message.isPutOff) throw new PutOff();
      return true;
    });
  }
}

function refuseAcknowledgement(): never {
  throw new QuaysideError('conflict', 'The inbox acknowledges a message, once its transaction has committed');
}
