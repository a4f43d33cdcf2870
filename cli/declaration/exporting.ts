import type { Target } from '../../sdk/outgoing.js';
import { type Channel, channelDefaults, termDefaults } from '../../sdk/protocol/api/channels.js';
import type { Member } from '../../sdk/protocol/api/members.js';
import type { Client } from '../client/client.js';
import { all } from '../client/selection.js';
import { saveFile } from '../terminal/files.js';
import { printableJson } from '../terminal/printable.js';
import { departures, differing, isEmpty } from './fields.js';
import { forEach, grantsOn, type Survey, survey, writtenSettings } from './survey.js';
import type { Mapping } from './yaml-values.js';
import { toYaml } from './yaml-writing.js';

export async function exportDeclaration(
  client: Client,
  { output: file }: { output?: string },
): Promise<void> {
  const found = await survey(client);
  const { me, seesAll } = found;
  const channels = found.channels.all.filter(
    ({ owner, predefined }) => !predefined && (seesAll || owner === me.name),
  );
  const ownExtensions = seesAll ? {} : await extensionsOf(client, found, { member: me.name });
  const declaration = {
    ...(seesAll && {
      policy: found.policy,
      members: await section(found.members.all, 'members', (member) => memberOf(client, found, member)),
    }),
    ...(!isEmpty(ownExtensions) && { members: { [me.name]: { extensions: ownExtensions } } }),
    channels: await section(channels, 'channels', (channel) => channelOf(client, found, channel)),
  };
  const text = client.output.isJson ? `${printableJson(declaration, 2)}\n` : toYaml(declaration);
  await (file === undefined ? client.output.write(text) : saveFile(file, [Buffer.from(text)]));
}

/** Sorted, so that two exports can be compared line by line. */
async function section<Item extends { name: string }>(
  items: Item[],
  what: string,
  describe: (item: Item) => Promise<unknown>,
): Promise<Mapping> {
  const sorted = items.toSorted((one, other) => (one.name < other.name ? -1 : 1));
  return Object.fromEntries(
    await forEach(sorted, what, async (item) => [item.name, await describe(item)] as const),
  );
}

async function memberOf(client: Client, found: Survey, { name, role, quotas }: Member): Promise<object> {
  const own = differing(quotas ?? {}, found.policy.quotas);
  const extensions = await extensionsOf(client, found, { member: name });
  return {
    ...(role !== 'user' && { role }),
    ...(!isEmpty(own) && { quotas: own }),
    ...(!isEmpty(extensions) && { extensions }),
  };
}

async function channelOf(client: Client, found: Survey, channel: Channel): Promise<object> {
  const { name, owner, collecting } = channel;
  const settings = Object.entries(channel).filter(([field]) => field in channelDefaults);
  const grants = (await grantsOn(client, name)).toSorted((one, other) =>
    one.member < other.member ? -1 : 1,
  );
  const rights = grants.map((grant) => {
    const terms = departures(grant, termDefaults);
    return [grant.member, isEmpty(terms) ? grant.right : { right: grant.right, ...terms }] as const;
  });
  return {
    owner,
    collecting,
    ...Object.fromEntries(settings),
    deputies: (await all(client.deputies.list(name))).map(({ member }) => member).sort(),
    rights: Object.fromEntries(rights),
    extensions: await extensionsOf(client, found, name),
  };
}

async function extensionsOf(client: Client, found: Survey, target: Target): Promise<Mapping> {
  const enabled = await all(client.extensions.list(target));
  return Object.fromEntries(enabled.map((extension) => [extension.name, writtenSettings(found, extension)]));
}
