import type { Command } from 'commander';
import type { Diagnosis, Finding } from '../../sdk/protocol/api/diagnosis.js';
import { withClient } from '../client/client.js';
import { exitCodes } from '../terminal/failure.js';
import { examples } from '../terminal/help.js';
import { type Output, outputOf } from '../terminal/output.js';
import type { Columns } from '../terminal/table.js';

const sources = `
With the QUAYSIDE_* settings of a gateway, it examines the servers itself, and needs no gateway to be running.
Without them, or with --url or --as, it asks a gateway, as an administrator or auditor.`;

export function addDoctorCommand(program: Command): void {
  const askGateway = withClient(async ({ session, output }) =>
    show(await session.call('GET', '/v1/diagnosis'), output),
  );
  program
    .command('doctor')
    .description('look for what is wrong with the installation; exit with 1 if there is a problem')
    .addHelpText('after', sources)
    .addHelpText('after', examples('doctor', 'doctor --json'))
    .action(async (_options: object, command: Command) => {
      const { url, as } = command.optsWithGlobals<{ url?: string; as?: string }>();
      if (url ?? as ?? !process.env.QUAYSIDE_DATABASE_URL) return askGateway.call(command);
      const { examineServers } = await import('../operations/examining.js');
      return show({ findings: await examineServers() }, outputOf(command));
    });
}

async function show(diagnosis: Diagnosis, output: Output): Promise<void> {
  if (diagnosis.findings.some(({ status }) => status === 'problem')) process.exitCode = exitCodes.failed;
  if (output.isJson) return output.done(diagnosis);
  const columns: Columns<Finding> = {
    Check: ({ check }) => check,
    Status: ({ status }) => status,
    Detail: ({ detail }) => detail,
  };
  await output.list(diagnosis.findings, columns, '');
  for (const { check, particulars } of diagnosis.findings) {
    if (particulars.length > 0)
      await output.done(undefined, '', `${check}:`, ...particulars.map((line) => `  ${line}`));
  }
}
