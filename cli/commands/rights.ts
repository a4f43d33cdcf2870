import { Argument, type Command } from 'commander';
import type { Right, Subscription, SubscriptionChange } from '../../sdk/protocol/api/channels.js';
import { type Client, longPages, withClient } from '../client/client.js';
import { choice, force, limit, nullIfNone } from '../terminal/arguments.js';
import { group, listCommand } from '../terminal/help.js';
import { counted } from '../terminal/words.js';

interface Terms extends Pick<SubscriptionChange, 'moderation'> {
  maxAttempts?: number | 'none';
  maxBacklog?: number | 'none';
  force?: true;
}

const right = new Argument('[right]', 'use is both of the others').choices(['read', 'write', 'use']);

export function addRightCommands(program: Command): void {
  const rights = group(
    program,
    'rights',
    'grant and revoke rights on channels, and look at backlogs',
    'rights applications',
    'rights grant applications portal write',
    'rights show opinions health',
    "rights ask opinions read --note 'For the yearly report'",
  );
  listCommand(rights, "list a channel's subscribers, or without one your own subscriptions")
    .argument('[channel]')
    .option('--member <member>', "only this member's")
    .action(withClient(list));
  rights
    .command('show <channel> [member]')
    .description('show the terms and the backlog')
    .action(withClient(show));
  rights
    .command('grant <channel> <member>')
    .addArgument(right)
    .description('subscribe a member, or change the terms given (owner)')
    .addOption(choice('--moderation <by>', 'none is a standing approval', ['owner', 'none']))
    .option('--max-attempts <count>', 'failures before a message becomes a dead letter, or none', limit)
    .option('--max-backlog <count>', 'messages kept before the oldest are discarded, or none', limit)
    .addOption(force)
    .action(withClient(grant));
  rights
    .command('revoke <channel> <member>')
    .description('end a subscription')
    .addOption(force)
    .action(
      withClient(async (client, channel: string, member: string, options: { force?: true }) => {
        await client.subscriptions.remove(channel, member, options);
        await client.output.done({}, `Ended the right of ${member} on ${channel}.`);
      }),
    );
  rights
    .command('ask <channel>')
    .addArgument(right)
    .description('ask the owner for a right')
    .option('--note <text>', 'what it is for')
    .action(
      withClient(async (client, channel: string, right: Right | undefined, { note }: { note?: string }) => {
        const request = await client.subscriptions.ask(channel, { right, note });
        await client.output.done(request, `Request ${request.id} is with the owner of ${channel}.`);
      }),
    );
  for (const paused of [true, false]) {
    rights
      .command(`${paused ? 'pause' : 'resume'} <channel> [member]`)
      .description(paused ? 'hand nothing more out, and keep the backlog' : 'hand messages out again')
      .action(
        withClient(async (client, channel: string, given: string | undefined) => {
          // The owner's change of terms would otherwise subscribe a member that is not.
          const { member } = await client.subscriptions.status(channel, await client.nameOr(given));
          const subscription = await client.subscriptions.set(channel, member, { paused });
          await client.output.done(
            subscription,
            `${paused ? 'Paused' : 'Resumed'} ${channel} for ${member}.`,
          );
        }),
      );
  }
}

async function* subscriptionsOf(
  client: Client,
  channel?: string,
  member?: string,
): AsyncGenerator<Subscription> {
  const { subscriptions } = client;
  if (channel === undefined) yield* subscriptions.ofMember(await client.nameOr(member), longPages);
  else if (member === undefined) yield* subscriptions.ofChannel(channel, longPages);
  else yield await subscriptions.status(channel, member);
}

function list(client: Client, channel: string | undefined, { member }: { member?: string }): Promise<void> {
  return client.output.list(
    subscriptionsOf(client, channel, member),
    {
      Channel: (one) => one.channel,
      Member: (one) => one.member,
      Right: (one) => one.right,
      'Standing approval': (one) => one.moderation === 'none',
      Paused: (one) => one.paused,
      Filtered: (one) => Boolean(one.filter ?? one.imposedFilter ?? one.fields),
      Through: (one) => one.through?.join(', '),
    },
    'Nobody is subscribed.',
  );
}

async function show(client: Client, channel: string, member: string | undefined): Promise<void> {
  const status = await client.subscriptions.status(channel, await client.nameOr(member));
  const { messages, oldestAgeSeconds, stalled, blocking } = status.backlog;
  await client.output.details(status, {
    Channel: status.channel,
    Member: status.member,
    Right: status.right,
    'Standing approval': status.moderation === 'none',
    Paused: status.paused,
    'Max attempts': status.maxAttempts,
    'Max backlog': status.maxBacklog,
    Filter: status.filter ? JSON.stringify(status.filter) : undefined,
    'Imposed filter': status.imposedFilter ? JSON.stringify(status.imposedFilter) : undefined,
    Fields: status.fields?.join(', '),
    Backlog: `${counted(messages, 'message')}${stalled ? ', stalled' : ''}`,
    Oldest: blocking
      ? `${blocking.id}, ${oldestAgeSeconds ?? 0}s old, ${counted(blocking.attempts, 'failed attempt')}`
      : undefined,
    'Last error': blocking?.error,
  });
}

async function grant(
  client: Client,
  channel: string,
  member: string,
  right: Right | undefined,
  { force, moderation, maxAttempts, maxBacklog }: Terms,
): Promise<void> {
  const terms = {
    right,
    moderation,
    maxAttempts: nullIfNone(maxAttempts),
    maxBacklog: nullIfNone(maxBacklog),
  };
  const granted = await client.subscriptions.set(channel, member, terms, { force });
  await client.output.done(
    granted,
    `${granted.member} has the right ${granted.right} on ${granted.channel}.`,
  );
}
