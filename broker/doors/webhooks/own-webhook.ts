import type { Caller } from '../../../platform/http/route.js';
import type { SecretRotation, Webhook, WebhookSettings } from '../../../sdk/protocol/api/webhooks.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import type { DoorServices } from '../services.js';
import { lastAttempt } from './attempts.js';
import { announceChange } from './couriers.js';
import { configure, rotate } from './endpoint.js';
import { generateSecret } from './signature.js';
import { changeWebhook, findWebhook, openEndpoint, removeWebhook, type StoredWebhook } from './store.js';

/** The webhook on a caller's subscription or mailbox. It manages only its own: whoever sets the URL gets the bodies. */
export class OwnWebhook {
  private readonly readerId: number;
  private readonly channel: string;

  constructor(
    private readonly services: DoorServices,
    caller: Caller,
    { channel = mailboxName(caller.name) }: { channel?: string } = {},
  ) {
    services.presence.requireFresh();
    const { readerId, channelId } = services.deliveries.readerOf(caller.id, channel);
    this.readerId = readerId;
    this.channel = services.view.channel(channelId).name;
  }

  get absence(): QuaysideError {
    return new QuaysideError('not_found', `You have no webhook for ${this.channel}`);
  }

  async require(): Promise<StoredWebhook> {
    const webhook = await findWebhook(this.services.database, this.readerId);
    if (!webhook) throw this.absence;
    return webhook;
  }

  async describe(): Promise<Webhook> {
    const { profile, failures, failingSince, retryAt, isGone } = await this.require();
    return {
      channel: this.channel,
      ...profile,
      failures,
      failingSince: failingSince?.toISOString() ?? null,
      retryAt: retryAt?.toISOString() ?? null,
      isGone,
      lastAttempt: await lastAttempt(this.services.database, this.readerId),
    };
  }

  /** Throws what `set` would, and changes nothing. */
  async check(settings: WebhookSettings): Promise<void> {
    const before = await findWebhook(this.services.database, this.readerId);
    configure(this.services.outbound, before && (await openEndpoint(this.services, before)), settings);
  }

  async set(settings: WebhookSettings): Promise<{ isNew: boolean; webhook: Webhook }> {
    const generated = settings.secret === undefined ? generateSecret() : undefined;
    let isNew = false as boolean;
    const webhook = await this.change((before) => {
      isNew = !before;
      return configure(this.services.outbound, before, isNew ? { secret: generated, ...settings } : settings);
    });
    return { isNew, webhook: isNew ? { ...webhook, secret: generated } : webhook };
  }

  async rotateSecret(rotation: SecretRotation): Promise<Webhook> {
    const secret = rotation.secret ?? generateSecret();
    const webhook = await this.change((before) => {
      if (!before) throw this.absence;
      return rotate(before, { ...rotation, secret });
    });
    return rotation.secret === undefined ? { ...webhook, secret } : webhook;
  }

  /** Returns false if there was none. */
  async remove(): Promise<boolean> {
    const { services, readerId } = this;
    if (!(await removeWebhook(services.database, readerId))) return false;
    await announceChange(services, { readerId, isRemoval: true });
    return true;
  }

  private async change(how: Parameters<typeof changeWebhook>[2]): Promise<Webhook> {
    const { services, readerId } = this;
    await changeWebhook(services, readerId, how);
    await announceChange(services, { readerId, isRemoval: false });
    return this.describe();
  }
}
