import type { Directory, Extension, SetUp } from '../../extensions/contract.js';
import { acceptSettings } from '../../extensions/settings.js';
import type { Sql } from '../../platform/database.js';
import type { ResourceKind } from '../../sdk/protocol/api/resources.js';
import type { SettingsTrial, TriedSettings } from '../../sdk/protocol/api/settings-trial.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import { nameKey } from '../registry/names.js';
import type { RegistryView } from '../registry/view.js';
import { pinResource, readReference, versionsOf } from '../resources/store.js';
import { directoryOf } from './directory.js';

type Trial = SettingsTrial & { owner: string };

/** The id of what is only planned, which nothing real has. */
const noId = 0;

/** Judges settings as saving would, in a registry that also has what is planned. Rights and other extensions are left aside. */
export async function trySettings(
  sql: Sql,
  view: RegistryView,
  extension: Extension,
  trial: Trial,
): Promise<TriedSettings> {
  const directory = withPlanned(directoryOf(view), trial);
  const ownerId = directory.member(trial.owner)?.id ?? view.memberNamed(trial.owner).id;
  const channel = directory.channel(trial.channel)?.name ?? trial.channel;
  const plannedResources = byKey(trial.planned?.resources);
  const pinned = { own: false, planned: false };

  const accept = (plannedKind: ResourceKind): Promise<object> => {
    const pin: SetUp['pin'] = async (field, resource) => {
      const { name, version } = readReference(resource);
      const [latest] = await versionsOf(sql, name);
      const planned = plannedResources.get(nameKey(name));
      if (planned !== undefined && (version ?? Infinity) > (latest?.version ?? 0)) {
        pinned.planned = true;
        return { pinned: `${planned}:0`, kind: plannedKind };
      }
      pinned.own ||= !latest?.isShared;
      return pinResource(sql, ownerId, field, resource);
    };
    return acceptSettings(extension, trial.settings, { channel, owner: trial.owner, directory, pin });
  };

  // A resource's kind is known only once it is compiled, so the settings need only suit some kind.
  const settings = await accept('stylesheet').catch((error: unknown) => {
    if (!pinned.planned) throw error;
    return accept('json-schema')
      .catch(() => accept('xml-schema'))
      .catch(() => Promise.reject(error as Error));
  });
  const reached = (['governs', 'flows', 'sources'] as const).flatMap(
    (way) => extension[way]?.(settings) ?? [],
  );
  return {
    settings: { ...settings },
    needsOwner: pinned.own || reached.some((name) => nameKey(name) !== nameKey(channel)),
  };
}

function withPlanned(real: Directory, { planned = {}, owner }: Trial): Directory {
  const { members = [], channels = [] } = planned;
  const memberNames = byKey(members);
  const channelNames = byKey([...channels, ...members.map(mailboxName)]);
  return {
    member(given) {
      const name = memberNames.get(nameKey(given));
      return real.member(given) ?? (name === undefined ? name : { id: noId, name, keys: [] });
    },
    channel(given) {
      const name = channelNames.get(nameKey(given));
      return real.channel(given) ?? (name === undefined ? name : { id: noId, name, owner, readers: [] });
    },
  };
}

function byKey(names: string[] = []): Map<string, string> {
  return new Map(names.map((name) => [nameKey(name), name.normalize()]));
}
