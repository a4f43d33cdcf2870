import type { Command } from 'commander';
import type { TransactionState } from '../../sdk/protocol/api/transactions.js';
import { TransactionLog } from '../../sdk/transactions/log.js';
import { type Client, withClient } from '../client/client.js';
import { group, listCommand } from '../terminal/help.js';
import { time } from '../terminal/words.js';

export function addTransactionCommands(program: Command): void {
  const transactions = group(
    program,
    'transactions',
    'look at unfinished transactions, and end those that are stuck',
    'transactions --in-doubt',
    'transactions show ID',
  );
  listCommand(transactions, 'list your own, or as an administrator all')
    .option('--in-doubt', 'only those in doubt')
    .action(
      withClient(({ session, output }, options: { inDoubt?: true }) =>
        output.list(
          new TransactionLog(session).list(options),
          {
            Id: (one) => one.id,
            Begun: (one) => time(one.begunAt),
            Initiator: (one) => one.initiator,
            Status: (one) => one.status,
            'In doubt': (one) => one.inDoubt,
            Participants: (one) => one.participants.map(({ member }) => member).join(', '),
          },
          options.inDoubt ? 'No transaction is in doubt.' : 'No transaction is unfinished.',
        ),
      ),
    );
  transactions
    .command('show <id>')
    .description('show its participants, and the branches in their databases')
    .action(
      withClient(async (client, id: string) =>
        show(client, await new TransactionLog(client.session).get(id)),
      ),
    );
  transactions
    .command('abort <id>')
    .description('abort one that is undecided (administrator)')
    .option('--reason <text>', 'why')
    .action(
      withClient(async (client, id: string, { reason }: { reason?: string }) =>
        show(client, await new TransactionLog(client.session).abort(id, reason)),
      ),
    );
  transactions
    .command('forget <id>')
    .description(
      'close a decided one, after its branches were committed or rolled back by hand (administrator)',
    )
    .action(
      withClient(async (client, id: string) =>
        show(client, await new TransactionLog(client.session).forget(id)),
      ),
    );
}

function show({ output }: Client, state: TransactionState): Promise<void> {
  const participants = state.participants.flatMap(
    ({ member, voted, messages, acknowledgements, branches }) => [
      [
        `Participant ${member}`,
        `${voted ? 'voted' : 'has not voted'}; messages: ${messages}, acknowledgements: ${acknowledgements}`,
      ] as const,
      ...branches.map(({ id, resource }) => [`Branch ${id}`, resource] as const),
    ],
  );
  return output.details(state, {
    Id: state.id,
    Status: state.status,
    Reason: state.reason,
    'In doubt': state.inDoubt,
    Initiator: state.initiator,
    Begun: time(state.begunAt),
    Decided: time(state.decidedAt),
    ...Object.fromEntries(participants),
  });
}
