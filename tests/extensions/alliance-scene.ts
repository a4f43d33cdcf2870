import type { Gateway } from '../../sdk/index.js';
import { type System, unique } from '../support/system.js';

/** A new alliance, which the first member leads and the others have joined. */
export async function allianceOf(leader: Gateway, ...others: Gateway[]) {
  const { name } = await leader.alliances.found({
    name: unique('alliance'),
    invite: others.map(({ member }) => member),
  });
  for (const ally of others) await ally.alliances.join(name);
  return name;
}

/** An alliance of two, and a channel of a third member on which it has no right yet. */
export async function allianceScene(system: System) {
  const [owner, fire, police] = await Promise.all(
    ['owner', 'fire', 'police'].map((stem) => system.member(stem)),
  );
  const channel = unique('alerts');
  await owner.channels.create({ name: channel, moderation: 'none', allowUnread: true });
  return { owner, fire, police, channel, alliance: await allianceOf(fire, police) };
}
