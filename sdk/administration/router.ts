import type { Gateway } from '../gateway.js';
import type { StoredMessage } from '../message.js';
import type { Opener } from '../opener.js';
import type { Affected, DeadLetterSelection, Sent } from '../protocol/api/messages.js';
import type * as api from '../protocol/api/router.js';
import type { Webhook, WebhookSettings } from '../protocol/api/webhooks.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** Channels on which the extension `router` is enabled: their services' rules, their record and their dead letters. */
export class Router {
  constructor(
    private readonly session: Session,
    private readonly opener: Opener,
    private readonly gateway: Pick<Gateway, 'mailbox' | 'send' | 'webhooks'>,
  ) {}

  /**
   * Replaces the member's rules; they are in force once `status` is `published`. A `webhook` is set on the member's
   * mailbox by a call of its own, so that no secret travels in the announcement, and the answer then has it.
   */
  async announce(
    control: string,
    { webhook, ...announcement }: api.Announcement & { webhook?: WebhookSettings },
    options: CallOptions = {},
  ): Promise<Sent & { webhook?: Webhook }> {
    const { gateway } = this;
    if (!webhook) return gateway.send(control, announcement, options);
    // In this order, since a secret that is generated is shown only once.
    const sent = await gateway.send(control, { ...announcement, reach: 'webhook' }, options);
    return { ...sent, webhook: await gateway.webhooks.set(gateway.mailbox, webhook, options) };
  }

  services(channel: string, options?: CallOptions): AsyncIterable<api.RoutedService> {
    return this.session.list(`${pathOf(channel)}/services`, options);
  }

  /** Which rules a sample matches, and why the others do not. Nothing is stored or sent. */
  explain(
    channel: string,
    sample: api.RoutingSample,
    { signal }: CallOptions = {},
  ): Promise<api.RoutingExplanation> {
    return this.session.call('POST', `${pathOf(channel)}/explain`, { json: sample, signal });
  }

  /** What went where, oldest first. A sender can ask about its own messages, by `id` or `correlationId`. */
  search(
    channel: string,
    query?: CallOptions & Omit<api.RoutingQuery, 'after' | 'limit'>,
  ): AsyncIterable<api.Routing> {
    return this.session.list(`${pathOf(channel)}/routings`, query);
  }

  deadLetters(channel: string, options?: CallOptions): AsyncIterable<api.RouterDeadLetter> {
    return this.session.list(`${pathOf(channel)}/dead-letters`, options);
  }

  /** With its body, for the owner only. */
  async deadLetter(
    channel: string,
    id: string,
    { signal }: CallOptions = {},
  ): Promise<StoredMessage<api.RouterDeadLetter>> {
    const letter = pathOf(channel) + path`/dead-letters/${id}`;
    return this.opener.present(await this.session.call<api.RouterDeadLetter>('GET', letter, { signal }));
  }

  /** Routes dead letters by the present rules. Those that still match none stay. */
  redrive(
    channel: string,
    selection: DeadLetterSelection,
    { signal }: CallOptions = {},
  ): Promise<api.Rerouted> {
    return this.session.call('POST', `${pathOf(channel)}/dead-letters/redrive`, { json: selection, signal });
  }

  discard(
    channel: string,
    selection: DeadLetterSelection & { reason: string },
    { signal }: CallOptions = {},
  ): Promise<Affected> {
    return this.session.call('POST', `${pathOf(channel)}/dead-letters/discard`, { json: selection, signal });
  }
}

function pathOf(channel: string): string {
  return path`/v1/channels/${channel}/router`;
}
