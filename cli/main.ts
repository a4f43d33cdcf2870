#!/usr/bin/env node
import { Command } from 'commander';
import { addAuditCommands } from './audit.js';
import { addGatewayCommands } from './commands/gateway.js';
import { addDoctorCommand } from './doctor.js';
import { addRecoverCommand } from './recover.js';
import { addRelayCommand } from './relay.js';
import { addRestoreCommand } from './restore.js';
import { exitCodes, report } from './terminal/failure.js';

const program = new Command('quayside')
  .description('A dependable message gateway')
  .option('--url <url>', "the gateway's address (default: QUAYSIDE_URL, or that of the current login)")
  .option('--as <member>', "use this member's stored login")
  .option('--json', 'print JSON, for scripts')
  .exitOverride(({ exitCode }) => process.exit(exitCode && exitCodes.usage));

// These modules only declare commands. An action imports the server, or whatever else is slow to load, itself.
addGatewayCommands(program);
addAuditCommands(program);
addRelayCommand(program);
addRestoreCommand(program);
addDoctorCommand(program);
addRecoverCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error, program.opts<{ json?: boolean }>().json);
}
// A connection to a frozen server must not keep a stopped gateway alive.
setTimeout(() => process.exit(), 500).unref();
