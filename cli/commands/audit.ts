import type { Command } from 'commander';
import type { ActionSearch, AuditSearch } from '../../sdk/administration/audit.js';
import { type Client, longPages, withClient } from '../client/client.js';
import { choice, since, until, wholeNumber } from '../terminal/arguments.js';
import { Failure } from '../terminal/failure.js';
import { saveFile } from '../terminal/files.js';
import { group } from '../terminal/help.js';
import { withProgress } from '../terminal/progress.js';
import { time } from '../terminal/words.js';
import { addVerifyCommand } from './verify.js';

export function addAuditCommands(program: Command): void {
  const audit = group(
    program,
    'audit',
    'search, export and verify audit trails',
    'audit search applications --correlation-id BL-17',
    'audit actions --since 1d --outcome failed',
    'audit export applications --output trail.jsonl',
    'audit verify trail.jsonl --key "$(quayside audit keys | head -1)"',
  );
  audit
    .command('trails')
    .description('list the trails that you may read')
    .action(
      withClient((client) =>
        client.output.list(
          client.audit.trails(longPages),
          {
            Trail: (one) => one.trail,
            Channel: (one) => one.channel,
            Destroyed: (one) => one.destroyed,
            Records: (one) => one.records,
            'Legal hold': (one) => one.hold?.reason,
          },
          'There is no trail. An owner starts one with: quayside extensions enable CHANNEL audit',
        ),
      ),
    );
  audit
    .command('search <channel>')
    .description("list the verdicts on a channel's messages, oldest first")
    .option('--id <id>', 'on this message')
    .option('--correlation-id <id>', 'in this case')
    .option('--sender <member>', "on this member's")
    .option('--type <type>', 'on those of this type')
    .option('--status <status>', 'such as published, held, approved or rejected')
    .addOption(since)
    .addOption(until)
    .action(withClient(search));
  audit
    .command('actions')
    .description('list administrative actions, oldest first (administrator or auditor)')
    .option('--member <member>', 'by this member')
    .option('--action <operation>', 'such as changeSubscription')
    .option('--channel <channel>', 'on this channel')
    .addOption(choice('--outcome <outcome>', 'that ended so', ['succeeded', 'failed', 'unknown']))
    .addOption(since)
    .addOption(until)
    .action(withClient(actions));
  audit
    .command('export [channel]')
    .description(
      "save a channel's trail, or without one the administrative actions, in a form that verify checks",
    )
    .option('-o, --output <file>', 'write to a file')
    .option('--from <position>', 'start at this record', wholeNumber(1))
    .option('--no-bodies', 'leave out the bodies')
    .action(withClient(exportTrail));
  audit
    .command('keys')
    .description("print the gateway's public keys, the current one first")
    .action(
      withClient(async (client) => {
        const keys = await client.audit.keys();
        await client.output.done(keys, keys.current, ...keys.earlier);
      }),
    );
  addVerifyCommand(audit);
}

function search(client: Client, channel: string, query: AuditSearch): Promise<void> {
  return client.output.list(
    client.audit.search(channel, { ...longPages, ...query }),
    {
      Time: (entry) => time(entry.at),
      Id: (entry) => entry.id,
      Sender: (entry) => entry.sender,
      Type: (entry) => entry.type,
      Case: (entry) => entry.correlationId,
      Status: (entry) => entry.status,
      By: (entry) => entry.by,
      Reason: (entry) => entry.reason,
    },
    'No record was found.',
  );
}

function actions(client: Client, query: ActionSearch): Promise<void> {
  return client.output.list(
    client.audit.actions({ ...longPages, ...query }),
    {
      Time: (action) => time(action.at),
      Member: (action) => action.member,
      Address: (action) => action.address,
      Action: (action) => action.action,
      Outcome: (action) => action.code ?? action.outcome,
      On: (action) => Object.values(action.params).join(', '),
    },
    'No action was found.',
  );
}

async function exportTrail(
  client: Client,
  channel: string | undefined,
  { output: file, from, bodies }: { output?: string; from?: number; bodies: boolean },
): Promise<void> {
  const { audit, output } = client;
  if (file === undefined && process.stdout.isTTY)
    throw new Failure('usage', 'An export is not for a terminal. Add --output FILE, or a pipe.');
  const stream = await (channel === undefined
    ? audit.exportActions({ from })
    : audit.export(channel, { from, bodies }));
  const chunks = withProgress(stream, 'of the export');
  if (file === undefined) {
    for await (const chunk of chunks) await output.write(chunk);
  } else {
    await saveFile(file, chunks);
    await output.done({ file }, `Saved ${file}. Check it with: quayside audit verify`);
  }
}
