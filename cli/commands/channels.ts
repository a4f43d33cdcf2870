import type { Command } from 'commander';
import type { ChannelChange, NewChannel } from '../../sdk/protocol/api/channels.js';
import { type Client, longPages, withClient } from '../client/client.js';
import { choice, duration, force } from '../terminal/arguments.js';
import { group, listCommand } from '../terminal/help.js';
import { time } from '../terminal/words.js';

interface Settings extends Pick<NewChannel, 'description' | 'moderation' | 'allowUnread'> {
  remindAfter?: number;
  stallAfter?: number;
}

export function addChannelCommands(program: Command): void {
  const channels = group(
    program,
    'channels',
    'list, create, change and destroy channels',
    'channels --search licence',
    "channels create applications --collecting --description 'Applications for a licence'",
    'channels change applications --moderation none',
  );
  listCommand(channels, 'list the catalogue')
    .option('--search <text>', 'only those with this in their name or description')
    .option('--owner <member>', "only this member's")
    .action(
      withClient((client, query: { search?: string; owner?: string }) =>
        client.output.list(
          client.channels.list({ ...longPages, ...query }),
          {
            Name: (channel) => channel.name,
            Owner: (channel) => channel.owner,
            Moderation: (channel) => channel.moderation,
            Collecting: (channel) => channel.collecting,
            Description: (channel) => channel.description,
          },
          'No channel was found.',
        ),
      ),
    );
  channels.command('show <channel>').description("show a channel's settings").action(withClient(show));
  withSettings(channels.command('create <channel>'))
    .description('create a channel, and own it')
    .option('--collecting', 'subscribers only write, and the owner alone reads')
    .action(withClient(create));
  withSettings(channels.command('change <channel>'))
    .description('change the settings given (owner), or hand it over (owner or administrator)')
    .option('--no-allow-unread', 'reject a message that nobody could read')
    .option('--owner <member>', 'hand it over to this member')
    .addOption(force)
    .action(
      withClient(
        async (client, name: string, { force, ...given }: Settings & { owner?: string; force?: true }) => {
          const channel = await client.channels.update(name, changeOf(given), { force });
          await client.output.done(channel, `Changed ${channel.name}.`);
        },
      ),
    );
  channels
    .command('destroy <channel>')
    .description('destroy a channel (owner or administrator)')
    .addOption(force)
    .action(
      withClient(async (client, name: string, options: { force?: true }) => {
        await client.channels.destroy(name, options);
        await client.output.done({}, `Destroyed ${name}.`);
      }),
    );
}

function withSettings(command: Command): Command {
  return command
    .option('--description <text>', 'shown in the catalogue')
    .addOption(
      choice('--moderation <by>', "whether the owner approves subscribers' messages", ['owner', 'none']),
    )
    .option('--allow-unread', 'publish a message even if nobody could read it')
    .option('--remind-after <duration>', 'how often the owner is reminded of held messages', duration)
    .option('--stall-after <duration>', 'the age at which a backlog counts as stalled', duration);
}

function changeOf({ remindAfter, stallAfter, ...rest }: Settings): ChannelChange {
  return { ...rest, remindAfterSeconds: remindAfter, stallAfterSeconds: stallAfter };
}

async function create(client: Client, name: string, given: Settings): Promise<void> {
  const answer = await client.channels.create({ name, ...changeOf(given) });
  await client.output.done(
    answer,
    'status' in answer
      ? `An administrator must approve new channels, so request ${answer.id} was made.`
      : `Created ${answer.name}. Let others in with: quayside rights grant`,
  );
}

async function show(client: Client, name: string): Promise<void> {
  const channel = await client.channels.get(name);
  await client.output.details(channel, {
    Name: channel.name,
    Owner: channel.owner,
    Description: channel.description,
    Moderation: channel.moderation,
    Collecting: channel.collecting,
    'Allow unread': channel.allowUnread,
    'Remind after': `${channel.remindAfterSeconds}s`,
    'Stall after': `${channel.stallAfterSeconds}s`,
    Created: time(channel.createdAt),
  });
}
