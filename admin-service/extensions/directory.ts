import type { Host } from '../../extensions/built-in.js';
import type { RegistryView } from '../registry/view.js';

/** What extensions may know of the registry. */
export function directoryOf(view: RegistryView): Host['directory'] {
  return {
    member(name) {
      const member = view.findMember(name);
      return member && { id: member.id, name: member.name, keys: member.keys };
    },
    channel(name) {
      const channel = view.findChannel(name);
      return (
        channel && {
          id: channel.id,
          name: channel.name,
          owner: view.member(channel.ownerId).name,
          get readers(): string[] {
            return view.readersOf(channel.id).map(({ memberId }) => view.member(memberId).name);
          },
        }
      );
    },
    memberName: (id) => view.member(id).name,
    channelName: (id) => view.channel(id).name,
    ownerIdOf: (channelId) => view.channel(channelId).ownerId,
    catchUp: () => view.catchUp(),
  };
}
