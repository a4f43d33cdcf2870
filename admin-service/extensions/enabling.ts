import type { Enablement } from '../../extensions/engine/enablement.js';
import { acceptSettings } from '../../extensions/settings.js';
import type { Sql } from '../../platform/database.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { type Channel, Channels, type EnabledExtension, EnabledExtensions } from '../registry/entities.js';
import { notFound } from '../registry/names.js';
import type { Change } from '../registry/registry.js';
import type { RegistryView } from '../registry/view.js';
import { pinResource } from '../resources/store.js';
import type { Chains } from './chains.js';
import { requireCompatible } from './compatibility.js';
import { directoryOf } from './directory.js';
import type { Reaching } from './reach.js';

/** Changes to the extensions of one channel. They are judged by the view, which must therefore be up to date. */
export class Enabling {
  constructor(
    private readonly view: RegistryView,
    private readonly chains: Chains,
    private readonly channel: Channel,
  ) {}

  /** The enablement that these settings would give beside the others, or an error that says why they cannot be used. */
  async propose(sql: Sql, name: string, given: object, others: Reaching[]): Promise<Reaching> {
    const { view, channel } = this;
    const extension = this.chains.repository.find(name)?.extension;
    if (!extension) throw notFound('extension', name);
    const pins = new Set<string>();
    const settings = await acceptSettings(extension, given, {
      channel: channel.name,
      owner: view.member(channel.ownerId).name,
      directory: directoryOf(view),
      async pin(field, resource) {
        const found = await pinResource(sql, channel.ownerId, field, resource);
        pins.add(found.pinned);
        return found;
      },
    });
    this.requireSuitable(extension, settings);
    const id = this.find(name)?.id ?? -1 - others.length;
    const enablement = this.chains.reach({
      id,
      channelId: channel.id,
      name,
      settings,
      savedBy: channel.ownerId,
      pins: [...pins],
    });
    requireCompatible(enablement, others);
    return enablement;
  }

  /** Enables an extension as the last, or changes the settings given; null removes one. */
  async save(
    change: Change,
    name: string,
    given: object,
  ): Promise<{ enablement: Reaching; created: boolean }> {
    const existing = this.find(name);
    const merged = Object.entries({ ...existing?.settings, ...given }).filter(([, value]) => value !== null);
    const others = this.chains.enablements.filter(({ id }) => id !== existing?.id);
    const enablement = await this.propose(change.sql, name, Object.fromEntries(merged), others);
    await this.fence(change, [...enablement.governs, ...enablement.sources]);
    const { settings, savedBy, pins } = enablement.choice;
    const place = 1 + (this.view.extensionsOn(this.channel.id).at(-1)?.place ?? 0);
    if (existing) await change.update(EnabledExtensions, { ...existing }, { settings, savedBy, pins });
    else
      await change.insert(EnabledExtensions, {
        channelId: this.channel.id,
        name,
        settings,
        savedBy,
        pins,
        place,
      });
    return { enablement, created: !existing };
  }

  async disable(change: Change, name: string): Promise<void> {
    const enabled = this.require(name);
    await this.fence(change);
    await change.update(EnabledExtensions, { ...enabled }, { endedAt: new Date() });
  }

  async order(change: Change, names: string[]): Promise<void> {
    const enabled = this.view.extensionsOn(this.channel.id);
    if (names.length !== enabled.length || !enabled.every(({ name }) => names.includes(name))) {
      throw invalid(
        'names',
        `must name each enabled extension once: ${enabled.map(({ name }) => name).join(', ')}`,
      );
    }
    await this.fence(change);
    for (const row of enabled)
      await change.update(EnabledExtensions, { ...row }, { place: names.indexOf(row.name) });
  }

  require(name: string): EnabledExtension {
    const enabled = this.find(name);
    if (!enabled)
      throw new QuaysideError('not_found', `${JSON.stringify(name)} is not enabled on ${this.channel.name}`);
    return enabled;
  }

  private find(name: string): EnabledExtension | undefined {
    return this.view.extensionsOn(this.channel.id).find((enabled) => enabled.name === name);
  }

  /** A member may also let a process govern its mailbox. */
  private requireSuitable(extension: Enablement['extension'], settings: object): void {
    const isMailbox = this.channel.kind === 'mailbox';
    if ((extension.kind === 'member') === isMailbox || (isMailbox && extension.submitsTo?.(settings))) return;
    const place =
      extension.kind === 'member' ? 'a member, under /v1/members' : 'a channel, under /v1/channels';
    throw new QuaysideError('conflict', `${extension.name} is enabled for ${place}`);
  }

  /** Raises channels' versions, so that a journal commit comes wholly before the change or is planned again. */
  private async fence(change: Change, reached: Channel[] = []): Promise<void> {
    const channels = [this.channel, ...reached].sort((a, b) => a.id - b.id);
    for (const channel of channels) await change.update(Channels, { ...channel });
  }
}
