#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { addAuditCommands } from './commands/audit.js';
import { addChannelCommands } from './commands/channels.js';
import { addCredentialCommands } from './commands/credentials.js';
import { addDeadLetterCommands } from './commands/dead-letters.js';
import { addDeclarationCommands } from './commands/declaration.js';
import { addDeputyCommands } from './commands/deputies.js';
import { addDoctorCommand } from './commands/doctor.js';
import { addExtensionCommands } from './commands/extensions.js';
import { addGatewayCommands } from './commands/gateway.js';
import { addHeldCommands } from './commands/held.js';
import { addLoginCommands } from './commands/login.js';
import { addMemberCommands } from './commands/members.js';
import { addRecoverCommand } from './commands/recover.js';
import { addRelayCommand } from './commands/relay.js';
import { addRequestCommands } from './commands/requests.js';
import { addResourceCommands } from './commands/resources.js';
import { addRestoreCommand } from './commands/restore.js';
import { addRightCommands } from './commands/rights.js';
import { addSendCommand } from './commands/send.js';
import { addStatusCommand } from './commands/status.js';
import { addTailCommand } from './commands/tail.js';
import { addTrackCommands } from './commands/track.js';
import { addTransactionCommands } from './commands/transactions.js';
import { CommandWithIds } from './terminal/command.js';
import { exitCodes, report } from './terminal/failure.js';
import { examples } from './terminal/help.js';

const serverHeading = 'Running a gateway:';

/** These modules only declare commands. An action imports the server, or whatever else is slow to load, itself. */
const commands = {
  'Logging in:': [addLoginCommands],
  'Messages:': [
    addSendCommand,
    addTailCommand,
    addTrackCommands,
    addStatusCommand,
    addHeldCommands,
    addDeadLetterCommands,
    addTransactionCommands,
  ],
  'Administration:': [
    addMemberCommands,
    addChannelCommands,
    addRightCommands,
    addRequestCommands,
    addDeputyCommands,
    addCredentialCommands,
    addExtensionCommands,
    addResourceCommands,
    addAuditCommands,
    addDeclarationCommands,
  ],
  [serverHeading]: [
    addGatewayCommands,
    addDoctorCommand,
    addRestoreCommand,
    addRecoverCommand,
    addRelayCommand,
  ],
};

const program = new CommandWithIds('quayside')
  .description('A dependable message gateway')
  .option('--url <url>', "the gateway's address (default: QUAYSIDE_URL, or that of the current login)")
  .option('--as <member>', "use this member's stored login")
  .option('--json', 'print JSON, for scripts')
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Add --help to see how it is used.')
  .addHelpText('after', examples('dev', 'login admin', "send notices 'Hello'", 'held --help'))
  .exitOverride(({ exitCode }) => process.exit(exitCode && exitCodes.usage));

for (const [heading, adders] of Object.entries(commands)) {
  program.commandsGroup(heading);
  for (const add of adders) add(program);
}

// V8 would optimise the HTTP parser behind `fetch` at its first answer, and a client would wait for that to exit.
program.hook('preSubcommand', (_program, command) => {
  if (command.helpGroup() !== serverHeading) setFlagsFromString('--wasm-tiering-budget=1000000000');
});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error, program.opts<{ json?: boolean }>().json);
}
// A connection to a frozen server must not keep a stopped gateway alive.
setTimeout(() => process.exit(), 500).unref();
