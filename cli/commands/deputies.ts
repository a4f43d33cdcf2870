import type { Command } from 'commander';
import { withClient } from '../client/client.js';
import { group, listCommand } from '../terminal/help.js';

export function addDeputyCommands(program: Command): void {
  const deputies = group(
    program,
    'deputies',
    "let others moderate in an owner's place",
    'deputies appoint applications clerk',
    'deputies applications',
  );
  listCommand(deputies, "list a channel's deputies, or without one where you are a deputy")
    .argument('[channel]')
    .action(
      withClient(async (client, channel: string | undefined) =>
        client.output.list(
          channel === undefined
            ? client.deputies.listOf((await client.me()).name)
            : client.deputies.list(channel),
          { Channel: (deputy) => deputy.channel, Deputy: (deputy) => deputy.member },
          'There are no deputies.',
        ),
      ),
    );
  deputies
    .command('appoint <channel> <member>')
    .description('let a member read, approve and reject held messages (owner)')
    .action(
      withClient(async (client, channel: string, member: string) => {
        const deputy = await client.deputies.appoint(channel, member);
        await client.output.done(deputy, `${deputy.member} is a deputy on ${deputy.channel}.`);
      }),
    );
  deputies
    .command('dismiss <channel> <member>')
    .description('end that')
    .action(
      withClient(async (client, channel: string, member: string) => {
        await client.deputies.dismiss(channel, member);
        await client.output.done({}, `${member} is no longer a deputy on ${channel}.`);
      }),
    );
}
