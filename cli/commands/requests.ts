import type { Command } from 'commander';
import type { Request, RequestStatus } from '../../sdk/protocol/api/requests.js';
import { longPages, withClient } from '../client/client.js';
import { choice, force } from '../terminal/arguments.js';
import { group, listCommand } from '../terminal/help.js';
import { time } from '../terminal/words.js';
import { invitationLines } from './members.js';

export function addRequestCommands(program: Command): void {
  const requests = group(
    program,
    'requests',
    'decide requests for a right, a channel or registration',
    'requests',
    'requests approve ID',
    "requests reject ID --reason 'Not for this purpose'",
  );
  const statuses = ['pending', 'approved', 'rejected', 'withdrawn'];
  listCommand(requests, 'list those that you made or decide')
    .addOption(choice('--status <status>', 'which ones', statuses).default('pending'))
    .action(
      withClient((client, { status }: { status: RequestStatus }) =>
        client.output.list(
          client.requests.list({ ...longPages, status }),
          {
            Id: (request) => request.id,
            Asked: (request) => time(request.askedAt),
            Member: (request) => request.member,
            For: wishOf,
            Note: (request) => request.reason ?? request.note,
          },
          `No request is ${status}.`,
        ),
      ),
    );
  requests
    .command('approve <id>')
    .description('grant what was asked for')
    .addOption(force)
    .action(
      withClient(async (client, id: string, options: { force?: true }) => {
        const request = await client.requests.approve(id, options);
        await client.output.done(request, outcomeOf(request), ...invitationLines(request));
      }),
    );
  requests
    .command('reject <id>')
    .description('refuse it')
    .option('--reason <text>', 'told to whoever asked')
    .action(
      withClient(async (client, id: string, { reason }: { reason?: string }) => {
        const request = await client.requests.reject(id, reason);
        await client.output.done(request, outcomeOf(request));
      }),
    );
  requests
    .command('withdraw <id>')
    .description('take back a request of your own')
    .action(
      withClient(async (client, id: string) => {
        await client.requests.withdraw(id);
        await client.output.done({}, `Withdrew request ${id}.`);
      }),
    );
}

function wishOf({ kind, channel, right }: Request): string {
  if (kind === 'registration') return kind;
  return `${kind === 'channel' ? 'the channel' : `${right ?? 'a right'} on`} ${channel ?? ''}`;
}

function outcomeOf(request: Request): string {
  return `The request of ${request.member} for ${wishOf(request)} is ${request.status}.`;
}
