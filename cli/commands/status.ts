import type { Command } from 'commander';
import { withClient } from '../client/client.js';
import { attentionOf } from '../messages/finding.js';
import { counted, time } from '../terminal/words.js';

const kinds = {
  held: 'held',
  deadLetters: 'dead letters',
  routerDeadLetters: "router's dead letters",
  stalled: 'stalled',
  failingWebhooks: 'failing webhook',
  lapses: 'lapsed extension',
  backlogs: 'backlog',
} as const;

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description('show what needs your attention')
    .action(
      withClient(async (client) => {
        const { output } = client;
        const attention = await attentionOf(client);
        if (output.isJson) return output.details(attention, {});
        await output.list(
          Object.entries(kinds).flatMap(([kind, what]) =>
            attention[kind as keyof typeof kinds].items.map((concern) => ({ what, ...concern })),
          ),
          {
            What: (one) => one.what,
            Channel: (one) => one.channel,
            Member: (one) => one.member,
            Count: (one) => one.count,
            Since: (one) => time(one.since),
            Detail: (one) => one.detail,
          },
          'No messages wait.',
        );
        if (attention.requests > 0)
          await output.done(
            {},
            `You have ${counted(attention.requests, 'request')} to decide. Run: quayside requests`,
          );
      }),
    );
}
