import type { Command } from 'commander';
import { examples } from '../terminal/help.js';

export function addRelayCommand(program: Command): void {
  program
    .command('relay')
    .description("send the rows of an application's outbox, in the database that QUAYSIDE_OUTBOX_URL names")
    .option('--keys <file>', "the member's private keys, to sign with")
    .option('--print-sql', 'print the statements that create the outbox and the inbox, and do nothing else')
    .addHelpText('after', examples('relay', 'relay --keys licensing.jwks', 'relay --print-sql > outbox.sql'))
    .action(async (_options, command: Command) => (await import('../operations/relaying.js')).relay(command));
}
