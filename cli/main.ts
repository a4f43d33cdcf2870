#!/usr/bin/env node
import { Command, InvalidArgumentError } from 'commander';
import { isPort } from '../platform/settings.js';
import { messageOf } from '../sdk/protocol/errors.js';
import { addAuditCommands } from './audit.js';
import { dev } from './dev.js';
import { addRelayCommand } from './relay.js';
import { addRestoreCommand } from './restore.js';
import { addDoctorCommand } from './doctor.js';
import { addRecoverCommand } from './recover.js';
import { serve } from './serve.js';

function parsePort(value: string): number {
  if (!isPort(value)) throw new InvalidArgumentError('It must be a number from 0 to 65535.');
  return Number(value);
}

const program = new Command('quayside').description('A dependable message gateway');
program
  .command('dev')
  .description('start a gateway with a private RabbitMQ and PostgreSQL, and sample members')
  .option('--data <directory>', 'where the data and the settings are kept', '.quayside')
  .option('--port <number>', 'the port of the gateway (default: 8080, or any if that is taken)', parsePort)
  .action(dev);
program
  .command('serve')
  .description('start a gateway on the servers that the QUAYSIDE_* settings name')
  .action(serve);
addAuditCommands(program);
addRelayCommand(program);
addRestoreCommand(program);
addDoctorCommand(program);
addRecoverCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = 1;
  console.error(`quayside: ${messageOf(error)}`);
}
// A connection to a frozen server must not keep a stopped gateway alive.
setTimeout(() => process.exit(), 500).unref();
