import type { Enablement } from '../../extensions/engine/enablement.js';
import type { Repository } from '../../extensions/repository.js';
import type { Channel, EnabledExtension } from '../registry/entities.js';
import { filteringOf } from '../registry/filters.js';
import { nameKey } from '../registry/names.js';
import { writeAccess } from '../registry/rights.js';
import type { RegistryView } from '../registry/view.js';

/** An extension with its settings on its channel, whether that is saved yet or not. */
export type Choice = Pick<EnabledExtension, 'id' | 'channelId' | 'name' | 'settings' | 'savedBy' | 'pins'> & {
  endedAt?: Date | null;
};

type Way = 'governs' | 'flows' | 'sources';

/** An enablement, with the other channels that its settings name, as far as its owner has the rights now. */
export interface Reaching extends Enablement, Record<Way, Channel[]> {
  /** Why it cannot reach the others. */
  lapses: string[];
  /** Those too that it would reach if it had the rights. */
  intends: Record<Way, Channel[]>;
  choice: Choice;
}

export function reachOf(view: RegistryView, repository: Repository, choice: Choice): Reaching {
  const { extension, trust } = repository.get(choice.name);
  const home = view.channel(choice.channelId);
  const owner = view.member(home.ownerId);
  const extensionsOn = (channel: Channel): (Choice & Pick<Enablement, 'extension'>)[] =>
    view.extensionsOn(channel.id).map((enabled) => ({ ...enabled, ...repository.get(enabled.name) }));

  const obstacles: Record<Way, (channel: Channel) => string | false> = {
    governs(channel) {
      const hasAgreed = extensionsOn(channel).some(
        ({ name, settings }) =>
          name === choice.name && nameKey(extension.submitsTo?.(settings) ?? '') === home.key,
      );
      const isAllowed = channel.ownerId === owner.id || hasAgreed;
      return !isAllowed && `The owner of ${channel.name} has not agreed to take part`;
    },
    flows: (channel) =>
      writeAccess(channel, owner, view.subscription(channel.id, owner.id)) === 'none' &&
      `${owner.name} may not write to ${channel.name}`,
    sources(channel) {
      if (extensionsOn(channel).some((other) => other.extension.traits?.(other.settings).sealsBodies))
        return `${channel.name} is encrypted for its own readers`;
      if (channel.ownerId === owner.id) return false;
      const reader = view.reader(view.subscription(channel.id, owner.id)?.readerId ?? 0);
      if (!reader) return `${owner.name} may not read ${channel.name}`;
      const isLimited = Boolean(filteringOf(view, reader)?.gates.length);
      return isLimited && `${owner.name} may read only part of ${channel.name}`;
    },
  };

  // A handover needs no consent, and must not put the heir's rights at the giver's service.
  const inherited = ({ id, name }: Channel): string | false =>
    choice.savedBy !== owner.id &&
    id !== home.id &&
    `${owner.name} must save the settings again for them to reach ${name}`;

  const mayMail = extension.kind === 'member' || extension.flowsToMailboxes === true;
  const lapses: string[] = [];
  const named = (way: Way): string[] => extension[way]?.(choice.settings) ?? [];
  const reachable = (way: Way): Channel[] => {
    const channels = named(way).flatMap((name) => {
      const channel = view.findChannel(name);
      const isOpen =
        channel?.kind === 'ordinary' || (channel?.kind === 'mailbox' && (way === 'governs' || mayMail));
      const obstacle = isOpen
        ? obstacles[way](channel) || inherited(channel)
        : `There is no channel ${JSON.stringify(name)} that extensions can use`;
      if (obstacle) lapses.push(obstacle);
      return obstacle || !channel ? [] : [channel];
    });
    return [...new Set(channels)];
  };
  const existing = (way: Way): Channel[] => named(way).flatMap((name) => view.findChannel(name) ?? []);
  const flows = reachable('flows');
  const targets = new Map<string, number | undefined>([
    ...named('flows').map((name) => [nameKey(name), undefined] as const),
    ...[home, ...flows].map(({ key, id }) => [key, id] as const),
  ]);
  return {
    id: choice.id,
    extension,
    trust,
    settings: choice.settings,
    channel: home,
    owner,
    isDisabled: Boolean(choice.endedAt),
    target(name) {
      const key = targets.has(name) ? name : nameKey(name);
      if (!targets.has(key)) throw new Error(`Its flows do not name the channel ${name}`);
      return targets.get(key);
    },
    flows,
    governs: reachable('governs').filter(({ id }) => id !== home.id),
    sources: reachable('sources'),
    lapses,
    intends: { flows: existing('flows'), governs: existing('governs'), sources: existing('sources') },
    choice,
  };
}
