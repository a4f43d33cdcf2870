import type { Command } from 'commander';
import type { Tracking } from '../../sdk/protocol/api/messages.js';
import type { MessageQuery } from '../../sdk/protocol/api/overview.js';
import type { TrackedMessage } from '../../sdk/protocol/api/tracking.js';
import { path } from '../../sdk/rest.js';
import { type Client, withClient } from '../client/client.js';
import { first } from '../client/selection.js';
import { findMessages } from '../messages/finding.js';
import { since, until, wholeNumber } from '../terminal/arguments.js';
import { Failure } from '../terminal/failure.js';
import { examples } from '../terminal/help.js';
import { Table } from '../terminal/table.js';
import { counted, time } from '../terminal/words.js';

type Search = MessageQuery & { limit: number };

export function addTrackCommands(program: Command): void {
  program
    .command('track')
    .description('show where a message is and what has happened to it, or search for messages')
    .argument('[id]', 'without it, the newest messages that match the options')
    .option('--correlation-id <id>', 'those of this case')
    .option('--channel <channel>', 'those sent to it')
    .option('--sender <member>', 'those sent by it')
    .option('--type <type>', 'those of this type')
    .addOption(since)
    .addOption(until)
    .option('--limit <count>', 'how many at most', wholeNumber(1), 50)
    .addHelpText(
      'after',
      examples('track ID', 'track --correlation-id BL-17', 'track --sender portal --since 2h'),
    )
    .action(
      withClient((client, id: string | undefined, search: Search) =>
        id === undefined ? find(client, search) : trace(client, id, search),
      ),
    );

  program
    .command('withdraw <id>')
    .description('take a message of yours back from everyone who has not had it')
    .option('--reason <text>', 'why')
    .action(
      withClient(async (client, id: string, json: { reason?: string }) => {
        const tracking = await client.session.call<Tracking>('POST', path`/v1/messages/${id}/withdraw`, {
          json,
        });
        const { recipients } = tracking;
        const spared = recipients.filter(({ status }) => status === 'withdrawn').length;
        const extent =
          tracking.status === 'withdrawn'
            ? ''
            : ` from ${spared} of ${counted(recipients.length, 'recipient')}`;
        await client.output.done(
          tracking,
          `Withdrew ${id}${extent}.`,
          ...recipients.map(({ member, status }) => `  ${member}: ${status}`),
        );
      }),
    );

  program
    .command('cases <channel>')
    .description('list the open cases of the extension process, and what each waits for')
    .action(
      withClient((client, channel: string) =>
        client.output.list(
          client.cases.list(channel),
          {
            Case: (one) => one.correlationId,
            Started: (one) => time(one.startedAt),
            Changed: (one) => time(one.changedAt),
            'Waits for': (one) =>
              one.waitingFor.map(({ step, sender }) => (sender ? `${step} (${sender})` : step)).join(', '),
          },
          'No case is open.',
        ),
      ),
    );
}

function find(client: Client, { limit, ...query }: Search): Promise<void> {
  return client.output.list(
    first(limit, findMessages(client, { ...query, limit: Math.min(limit, 100) })),
    {
      Id: (message) => message.id,
      Sent: (message) => time(message.sentAt),
      Channel: (message) => message.channel,
      Sender: (message) => message.sender,
      Type: (message) => message.type,
      Case: (message) => message.correlationId,
      Status: (message) => message.status,
      Recipients: (message) => message.recipients.map(({ count, status }) => `${count} ${status}`).join(', '),
    },
    'No message was found.',
  );
}

async function trace({ tracking, output }: Client, id: string, search: Search): Promise<void> {
  if (Object.keys(search).some((option) => option !== 'limit'))
    throw new Failure('usage', 'Give an id or search options, not both.');
  const timeline = await tracking.timeline(id);
  if (output.isJson) return output.details(timeline, {});
  await output.write(timeline.messages.map(storyOf).join('\n'));
  if (timeline.truncated) output.note('It has more copies than are shown.');
}

function storyOf(message: TrackedMessage): string {
  const { id, sender, channel, type, correlationId, copyOf, status, rejectedBy, reason } = message;
  const facts = [
    ['Id', id],
    ['Copy of', copyOf && `${copyOf.id} on ${copyOf.channel}, by ${copyOf.extension}`],
    ['From', `${sender}, on ${channel}`],
    ['Type', type],
    ['Correlation id', correlationId],
    ['Status', `${status}${rejectedBy ? ` by ${rejectedBy}` : ''}${reason ? `: ${reason}` : ''}`],
  ].filter(([, fact]) => fact);
  const events = message.events.map((event) => [
    event.at,
    event.event,
    event.member ?? event.by,
    event.reason,
  ]);
  const recipients = message.recipients.map((one) => [
    one.member,
    one.status,
    one.attempts,
    one.error ?? one.reason,
  ]);
  const tables = [facts, [['TIME', 'EVENT', 'WHO', 'REASON'], ...events]];
  const ends = recipients.length > 0 ? [[['RECIPIENT', 'STATUS', 'FAILURES', 'REASON'], ...recipients]] : [];
  return [...tables, ...ends].map((rows) => new Table().lay(rows)).join('\n');
}
