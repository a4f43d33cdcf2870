import type { Command } from 'commander';
import { withClient } from '../client/client.js';
import type { PlanOptions } from '../declaration/plan.js';
import { force } from '../terminal/arguments.js';
import { examples } from '../terminal/help.js';

export function addDeclarationCommands(program: Command): void {
  program
    .command('export')
    .description('write members, channels, rights and extensions as YAML; an owner gets its own')
    .option('-o, --output <file>', 'write to a file')
    .addHelpText('after', examples('export --output quayside.yaml'))
    .action(
      withClient(async (client, options: { output?: string }) =>
        (await import('../declaration/exporting.js')).exportDeclaration(client, options),
      ),
    );
  addFileCommand(program, 'diff', 'Exits with 7 if there are differences.').description(
    'show what apply would change',
  );
  addFileCommand(
    program,
    'apply',
    'It checks the file first. What only others may do is listed and left, with exit code 7.',
  )
    .description('make the gateway match a YAML file')
    .addOption(force);
}

function addFileCommand(program: Command, name: 'diff' | 'apply', remark: string): Command {
  return program
    .command(name)
    .argument('<file>', 'as export writes it, or - for standard input')
    .option('--prune', 'also delete what the file leaves out')
    .addHelpText(
      'after',
      `\n${remark}\n${examples(`${name} quayside.yaml`, `${name} quayside.yaml --prune`)}`,
    )
    .action(
      withClient(async (client, file: string, options: PlanOptions) =>
        (await import('../declaration/applying.js'))[name](client, file, options),
      ),
    );
}
