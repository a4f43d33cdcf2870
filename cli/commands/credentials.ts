import { type Command, Option } from 'commander';
import type { Credential, IssuedKey } from '../../sdk/protocol/api/credentials.js';
import { KiB } from '../../sdk/protocol/limits.js';
import { type Client, longPages, withClient } from '../client/client.js';
import { duration } from '../terminal/arguments.js';
import { readInput } from '../terminal/files.js';
import { group, listCommand } from '../terminal/help.js';
import { readSecret } from '../terminal/secret.js';
import { time } from '../terminal/words.js';

interface Options {
  member?: string;
  expiresIn?: number;
  overlap?: number;
  all?: true;
  key?: string;
}

const member = new Option('--member <member>', "this member's, and not your own (administrator)");
const expiresIn = new Option('--expires-in <duration>', 'how long the key works (default: 365d)').argParser(
  duration,
);

export function addCredentialCommands(program: Command): void {
  const credentials = group(
    program,
    'credentials',
    "issue, rotate and revoke applications' API keys, certificates and OIDC subjects",
    'credentials issue-key case-system --expires-in 90d > key.txt',
    'credentials rotate ID --overlap 2d',
    'credentials --all',
  );
  listCommand(credentials, 'list them')
    .addOption(member)
    .addOption(new Option('--all', "every member's (administrator or auditor)").conflicts('member'))
    .action(withClient(list));
  credentials
    .command('issue-key <name>')
    .description('issue an API key, and print it this once')
    .addOption(member)
    .addOption(expiresIn)
    .action(
      withClient(async (client, name: string, options: Options) => {
        const wish = { name, expiresInSeconds: options.expiresIn };
        await showKey(client, await client.credentials.issueKey(await client.nameOr(options.member), wish));
      }),
    );
  credentials
    .command('rotate <id>')
    .description("issue a key's successor, and print it this once")
    .addOption(member)
    .addOption(expiresIn)
    .option('--overlap <duration>', 'how long the old key goes on working (default: 7d)', duration)
    .action(
      withClient(async (client, id: string, options: Options) => {
        const wish = { overlapSeconds: options.overlap, expiresInSeconds: options.expiresIn };
        await showKey(client, await client.credentials.rotate(await client.nameOr(options.member), id, wish));
      }),
    );
  credentials
    .command('add-certificate <name> <file>')
    .description('let a client certificate, in PEM, log in')
    .option(
      '--key <file>',
      'its private key, unless that is in the same file; it signs a proof, and is not sent',
    )
    .addOption(member)
    .action(withClient(addCertificate));
  credentials
    .command('add-subject <name>')
    .description("let an OIDC subject log in; asks for one of the subject's tokens")
    .addOption(member)
    .action(
      withClient(async (client, name: string, options: Options) => {
        const holder = await client.nameOr(options.member);
        const token = await readSecret('A token of the subject');
        await showAdded(client, await client.credentials.addSubject(holder, { name, token }));
      }),
    );
  credentials
    .command('revoke <id>')
    .description('end one at once, with its sessions')
    .addOption(member)
    .action(
      withClient(async (client, id: string, options: Options) => {
        await client.credentials.revoke(await client.nameOr(options.member), id);
        await client.output.done({}, `Revoked ${id}.`);
      }),
    );
}

async function list(client: Client, options: Options): Promise<void> {
  const { credentials } = client;
  await client.output.list(
    options.all
      ? credentials.listAll(longPages)
      : credentials.list(await client.nameOr(options.member), longPages),
    {
      Id: (one) => one.id,
      Member: (one) => one.member,
      Name: (one) => one.name,
      Kind: (one) => one.kind,
      Status: (one) => one.status,
      Expires: (one) => time(one.expiresAt),
      'Last used': (one) => time(one.lastUsedAt),
    },
    'There are no credentials.',
  );
}

async function addCertificate(client: Client, name: string, file: string, options: Options): Promise<void> {
  const { identityIn } = await import('../../platform/pem.js');
  const read = async (path: string): Promise<string> =>
    new TextDecoder().decode(await readInput(path, 64 * KiB));
  const pem = await read(file);
  const { cert: certificate, key } = identityIn(
    { cert: file, key: '--key' },
    { cert: pem, key: options.key ? await read(options.key) : pem },
  );
  const holder = await client.nameOr(options.member);
  await showAdded(client, await client.credentials.addCertificate(holder, { name, certificate, key }));
}

/** The key alone goes to standard output, so that it can be piped. */
function showKey({ output }: Client, issued: IssuedKey): Promise<void> {
  output.note(
    `Key ${issued.id} of ${issued.member} works until ${time(issued.expiresAt) ?? ''}. It cannot be shown again.`,
  );
  return output.done(issued, issued.key);
}

function showAdded({ output }: Client, added: Credential): Promise<void> {
  return output.done(added, `Added ${added.id}: ${added.identifier} now logs in as ${added.member}.`);
}
