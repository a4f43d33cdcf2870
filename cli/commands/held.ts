import type { Command } from 'commander';
import type { HeldMessage } from '../../sdk/protocol/api/messages.js';
import { type Client, withClient } from '../client/client.js';
import { actOn } from '../client/selection.js';
import { keys } from '../messages/content.js';
import { concernsOf } from '../messages/finding.js';
import { save, showMessage } from '../messages/showing.js';
import { storedMessages } from '../messages/stored.js';
import { group, listCommand } from '../terminal/help.js';
import { counted, size, time } from '../terminal/words.js';

interface Decision {
  all?: true;
  sender?: string;
  reason?: string;
}

export function addHeldCommands(program: Command): void {
  const held = group(
    program,
    'held',
    'moderate the messages that wait for approval',
    'held',
    'held show applications ID --save review',
    'held approve applications ID',
    "held reject applications --sender portal --reason 'The form is out of date'",
  );
  listCommand(held, 'list them, for one channel or for all of yours')
    .argument('[channel]')
    .action(
      withClient((client, channel: string | undefined) =>
        client.output.list(
          heldOn(client, channel),
          {
            Channel: (message) => message.channel,
            Id: (message) => message.id,
            Sent: (message) => time(message.sentAt),
            Sender: (message) => message.sender,
            Type: (message) => message.type,
            Size: (message) => size(message.size),
            Attachments: (message) => message.attachments.length,
            'Held by': causeOf,
          },
          'Nothing is held.',
        ),
      ),
    );
  held
    .command('show <channel> <id>')
    .description('show one, with its body')
    .addOption(save)
    .addOption(keys)
    .action(
      withClient(async (client, channel: string, id: string, options: { save?: string; keys?: string }) => {
        const message = await (await storedMessages(client, options.keys)).held.get(channel, id);
        await showMessage(client.output, message, { ...options, facts: { 'Held by': causeOf(message) } });
      }),
    );
  addDecision(held, 'approve', 'Approved').description('publish them');
  addDecision(held, 'reject', 'Rejected')
    .description('refuse them')
    .option('--reason <text>', 'told to the sender');
}

function addDecision(parent: Command, verb: 'approve' | 'reject', done: string): Command {
  return parent
    .command(`${verb} <channel> [ids...]`)
    .option('--sender <member>', "all of this member's")
    .option('--all', 'all that are held')
    .action(
      withClient(async (client, channel: string, ids: string[], { reason, ...others }: Decision) => {
        const { held } = await storedMessages(client);
        const affected = await actOn(ids, others, (chosen) =>
          held[`${verb}Many`](channel, { ...chosen, reason }),
        );
        await client.output.done(affected, `${done} ${counted(affected.count, 'message')}.`);
      }),
    );
}

async function* heldOn(client: Client, given: string | undefined): AsyncGenerator<HeldMessage> {
  const { held } = await storedMessages(client);
  for (const { channel } of given === undefined ? await concernsOf(client, 'held') : [{ channel: given }])
    yield* held.list(channel);
}

function causeOf({ heldBy = 'moderation', reason }: HeldMessage): string {
  return reason ? `${heldBy}: ${reason}` : heldBy;
}
