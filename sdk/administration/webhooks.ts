import type { Target } from '../outgoing.js';
import type * as api from '../protocol/api/webhooks.js';
import { mailboxName } from '../protocol/text.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** The member's own webhooks: one for each channel that it reads, and one for `gateway.mailbox`. */
export class Webhooks {
  constructor(private readonly session: Session) {}

  /** Attaches a webhook, or changes the settings given. A secret that this generates is never shown again. */
  set(source: Target, settings: api.WebhookSettings, { signal }: CallOptions = {}): Promise<api.Webhook> {
    return this.session.call('PUT', pathOf(source), { json: settings, signal });
  }

  get(source: Target, { signal }: CallOptions = {}): Promise<api.Webhook> {
    return this.session.call('GET', pathOf(source), { signal });
  }

  /** Breaks off a request that is under way. The subscription keeps its backlog. */
  remove(source: Target, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', pathOf(source), { signal });
  }

  /** Starts signing with a new secret. For a time, requests carry a signature with the old one too. */
  rotateSecret(
    source: Target,
    rotation: api.SecretRotation = {},
    { signal }: CallOptions = {},
  ): Promise<api.Webhook> {
    return this.session.call('POST', `${pathOf(source)}/secret`, { json: rotation, signal });
  }

  /** Oldest first. */
  attempts(
    source: Target,
    options?: CallOptions & { messageId?: string },
  ): AsyncIterable<api.WebhookAttempt> {
    return this.session.list(`${pathOf(source)}/attempts`, options);
  }
}

function pathOf(source: Target): string {
  return path`/v1/channels/${typeof source === 'string' ? source : mailboxName(source.member)}/webhook`;
}
