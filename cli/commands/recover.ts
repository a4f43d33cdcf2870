import type { Command } from 'commander';
import { examples } from '../terminal/help.js';
import { outputOf } from '../terminal/output.js';

export function addRecoverCommand(program: Command): void {
  program
    .command('recover')
    .description('give an administrator that has lost its password a new one')
    .argument('[administrator]', 'its name', 'admin')
    .addHelpText('after', '\nIt needs QUAYSIDE_DATABASE_URL and no login. Gateways may go on running.')
    .addHelpText('after', examples('recover', 'recover operator < new-password.txt'))
    .action(async (name: string, _options: object, command: Command) => {
      await (await import('../operations/recovering.js')).runRecovery(name, outputOf(command));
    });
}
