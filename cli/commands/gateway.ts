import type { Command } from 'commander';
import { wholeNumber } from '../terminal/arguments.js';

export function addGatewayCommands(program: Command): void {
  program
    .command('dev')
    .description('start a gateway with a private RabbitMQ and PostgreSQL, and sample members')
    .option('--data <directory>', 'where the data and the settings are kept', '.quayside')
    .option(
      '--port <number>',
      'the port of the gateway (default: 8080, or any if that is taken)',
      wholeNumber(0, 65_535),
    )
    .action(async (options: { data: string; port?: number }) => (await import('../dev/dev.js')).dev(options));
  program
    .command('serve')
    .description('start a gateway on the servers that the QUAYSIDE_* settings name')
    .action(async () => (await import('../serve.js')).serve());
}
