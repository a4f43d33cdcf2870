import type { Command } from 'commander';
import { examples } from '../terminal/help.js';
import { outputOf } from '../terminal/output.js';

export function addRestoreCommand(program: Command): void {
  program
    .command('restore')
    .description('make a database that was loaded from a backup fit for gateways, and list what is lost')
    .option(
      '--force',
      'go on although RabbitMQ has the queues of an earlier restore, and discard their messages',
    )
    .option('--report', 'change nothing, and list what the latest restore could not recover')
    .addHelpText(
      'after',
      '\nIt needs the QUAYSIDE_* settings of a gateway, and every gateway stopped.\nWhatever was revoked after the backup is valid again, until you revoke it once more.',
    )
    .addHelpText('after', examples('restore', 'restore --report --json > lost.json'))
    .action(async ({ report, force = false }: { report?: boolean; force?: boolean }, command: Command) => {
      const { runRestore, showReport } = await import('../operations/restoring.js');
      await (report ? showReport(outputOf(command)) : runRestore(outputOf(command), force));
    });
}
