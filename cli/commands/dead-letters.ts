import { type Command, Option } from 'commander';
import type { DeadLetter } from '../../sdk/protocol/api/messages.js';
import { type Client, longPages, withClient } from '../client/client.js';
import { actOn, all } from '../client/selection.js';
import { keys } from '../messages/content.js';
import { concernsOf } from '../messages/finding.js';
import { save, showMessage } from '../messages/showing.js';
import { storedMessages } from '../messages/stored.js';
import { group, listCommand } from '../terminal/help.js';
import { counted, time } from '../terminal/words.js';

interface Whose {
  member?: string;
}

const member = new Option('--member <member>', "this subscriber's, and not your own (owner)");

export function addDeadLetterCommands(program: Command): void {
  const letters = group(
    program,
    'dead-letters',
    'look at, redrive and discard the messages that a subscriber gave up',
    'dead-letters',
    'dead-letters redrive opinions --member health --all',
    "dead-letters set-aside opinions --reason 'It blocks the others'",
    "dead-letters discard opinions ID --reason 'Sent again by post'",
  );
  listCommand(letters, 'list all that you may see, or those of one channel')
    .argument('[channel]')
    .option('--member <member>', "only this subscriber's")
    .action(
      withClient((client, channel: string | undefined, { member }: Whose) =>
        client.output.list(
          lettersOf(client, channel, member),
          {
            Channel: (letter) => letter.channel,
            Member: (letter) => letter.member,
            Id: (letter) => letter.id,
            Since: (letter) => time(letter.deadLetteredAt),
            Sender: (letter) => letter.sender,
            Type: (letter) => letter.type,
            Attempts: (letter) => letter.attempts,
            Reason: (letter) => letter.reason,
          },
          'There are no dead letters.',
        ),
      ),
    );
  letters
    .command('show <channel> <id>')
    .description('show one of your own, with its body and last error')
    .addOption(save)
    .addOption(keys)
    .action(
      withClient(async (client, channel: string, id: string, options: { save?: string; keys?: string }) => {
        const { deadLetters } = await storedMessages(client, options.keys);
        const letter = await deadLetters.get(channel, (await client.me()).name, id);
        const facts = { Attempts: letter.attempts, Reason: letter.reason, 'Last error': letter.error };
        await showMessage(client.output, letter, { ...options, facts });
      }),
    );
  addRemedy(letters, 'redrive', 'Redrove').description('deliver them again, to that subscriber alone');
  addRemedy(letters, 'discard', 'Discarded')
    .description('end them for good')
    .requiredOption('--reason <text>', 'told to the sender');
  letters
    .command('set-aside <channel> [id]')
    .description(
      'make a dead letter of the message that blocks a backlog; with an id, only if it is that one',
    )
    .addOption(member)
    .option('--reason <text>', 'told to the sender')
    .action(
      withClient(
        async (
          client,
          channel: string,
          id: string | undefined,
          { member, reason }: Whose & { reason?: string },
        ) => {
          const letter = await client.subscriptions.setAside(channel, await client.nameOr(member), {
            id,
            reason,
          });
          await client.output.done(letter, `${letter.id} is now a dead letter.`);
        },
      ),
    );
}

function addRemedy(parent: Command, verb: 'redrive' | 'discard', done: string): Command {
  return parent
    .command(`${verb} <channel> [ids...]`)
    .addOption(member)
    .option('--all', "all of that subscriber's")
    .action(
      withClient(
        async (
          client,
          channel: string,
          ids: string[],
          { member, all, reason }: Whose & { all?: true; reason: string },
        ) => {
          const { deadLetters } = await storedMessages(client);
          const subscriber = await client.nameOr(member);
          const affected = await actOn(ids, { all }, (chosen) =>
            deadLetters[verb](channel, subscriber, { ...chosen, reason }),
          );
          await client.output.done(
            affected,
            `${done} ${counted(affected.count, 'dead letter')} of ${subscriber}.`,
          );
        },
      ),
    );
}

async function* lettersOf(
  client: Client,
  channel?: string,
  only?: string,
): AsyncGenerator<DeadLetter & { member: string }> {
  const { deadLetters } = await storedMessages(client);
  for (const place of await placesOf(client, channel, only)) {
    const { member = '' } = place;
    for await (const letter of deadLetters.list(place.channel, member)) yield { ...letter, member };
  }
}

async function placesOf(
  client: Client,
  channel?: string,
  member?: string,
): Promise<{ channel: string; member?: string }[]> {
  if (channel === undefined) {
    const name = member && (await client.members.get(member)).name;
    return (await concernsOf(client, 'deadLetters')).filter(
      (place) => (name ?? place.member) === place.member,
    );
  }
  if (member !== undefined) return [{ channel, member }];
  const [me, { owner }] = await Promise.all([client.me(), client.channels.get(channel)]);
  if (me.role === 'user' && me.name !== owner) return [{ channel, member: me.name }];
  return (await all(client.subscriptions.ofChannel(channel, longPages))).filter(
    ({ right, through }) => right !== 'write' || through,
  );
}
