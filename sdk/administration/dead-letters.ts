import type { StoredMessage } from '../message.js';
import type { Opener } from '../opener.js';
import type * as api from '../protocol/api/messages.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';
import { subscriptionPath } from './subscriptions.js';

/** Messages that one subscriber gave up on, or that were set aside. A mailbox's channel is `@` and the member's name. */
export class DeadLetters {
  constructor(
    private readonly session: Session,
    private readonly opener: Opener,
  ) {}

  list(channel: string, member: string, options?: CallOptions): AsyncIterable<api.DeadLetter> {
    return this.session.list(pathOf(channel, member), options);
  }

  /** For the subscriber only. */
  async get(
    channel: string,
    member: string,
    id: string,
    { signal }: CallOptions = {},
  ): Promise<StoredMessage<api.DeadLetter>> {
    return this.opener.present(
      await this.session.call<api.DeadLetter>('GET', pathOf(channel, member) + path`/${id}`, { signal }),
    );
  }

  /** Delivers them again, to this subscriber alone, behind what has been published so far. */
  redrive(
    channel: string,
    member: string,
    selection: api.DeadLetterSelection,
    { signal }: CallOptions = {},
  ): Promise<api.Affected> {
    return this.session.call('POST', `${pathOf(channel, member)}/redrive`, { json: selection, signal });
  }

  discard(
    channel: string,
    member: string,
    selection: api.DeadLetterSelection & { reason: string },
    { signal }: CallOptions = {},
  ): Promise<api.Affected> {
    return this.session.call('POST', `${pathOf(channel, member)}/discard`, { json: selection, signal });
  }
}

function pathOf(channel: string, member: string): string {
  return `${subscriptionPath(channel, member)}/dead-letters`;
}
