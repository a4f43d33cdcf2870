import { Argument, type Command } from 'commander';
import type { Invitation, Quotas, Role } from '../../sdk/protocol/api/members.js';
import { type Client, longPages, withClient } from '../client/client.js';
import { choice, force, limit, nullIfNone } from '../terminal/arguments.js';
import { group, listCommand } from '../terminal/help.js';
import { readNewSecret } from '../terminal/secret.js';
import type { Cell } from '../terminal/table.js';
import { size, time } from '../terminal/words.js';

const roles = ['user', 'administrator', 'auditor'];

export function addMemberCommands(program: Command): void {
  const members = group(
    program,
    'members',
    'list, register and remove members',
    'members',
    'members add fire-brigade',
    'members add portal --with-password < password.txt',
    'members quotas portal --messages-per-second 500',
  );
  listCommand(members, 'list members')
    .option('--search <text>', 'only those with this in their name')
    .action(
      withClient((client, query: { search?: string }) =>
        client.output.list(
          client.members.list({ ...longPages, ...query }),
          {
            Name: (member) => member.name,
            Role: (member) => member.role,
            Status: (member) => member.status,
            Registered: (member) => time(member.registeredAt),
          },
          'There are no members.',
        ),
      ),
    );
  members
    .command('show <member>')
    .description('show a member')
    .action(
      withClient(async (client, name: string) => {
        const member = await client.members.get(name);
        const facts = {
          Name: member.name,
          Role: member.role,
          Status: member.status,
          Registered: time(member.registeredAt),
        };
        await client.output.details(member, { ...facts, ...(member.quotas && quotaFacts(member.quotas)) });
      }),
    );
  members
    .command('add <member>')
    .description('register a member, and print its invitation (administrator)')
    .option('--with-password', 'ask for its password, instead of making an invitation')
    .addOption(choice('--role <role>', 'user unless given', roles))
    .action(withClient(add));
  members
    .command('role <member>')
    .addArgument(new Argument('<role>').choices(roles))
    .description("change a member's role (administrator)")
    .addOption(force)
    .action(
      withClient(async (client, name: string, role: Role, options: { force?: true }) => {
        const member = await client.members.setRole(name, role, options);
        await client.output.done(member, `${member.name} has the role ${member.role}.`);
      }),
    );
  members
    .command('invite <members...>')
    .description('issue invitations, with which members choose a password (administrator)')
    .action(withClient(invite));
  members
    .command('quotas <member>')
    .description("set a member's quotas; none returns one to the policy's (administrator)")
    .option('--channels <count>', 'how many channels it may own', limit)
    .option('--messages-per-second <count>', 'how fast it may send', limit)
    .option('--storage-bytes <count>', 'how much it may have stored', limit)
    .action(
      withClient(async (client, name: string, given: Partial<Record<keyof Quotas, number | 'none'>>) => {
        const change = Object.entries(given).map(([quota, value]) => [quota, nullIfNone(value)] as const);
        const quotas = await client.members.setQuotas(name, Object.fromEntries(change));
        await client.output.details(quotas, quotaFacts(quotas));
      }),
    );
  members
    .command('remove <member>')
    .description('unregister a member that owns no channel')
    .addOption(force)
    .action(
      withClient(async (client, name: string, options: { force?: true }) => {
        await client.members.unregister(name, options);
        await client.output.done({}, `Unregistered ${name}.`);
      }),
    );
}

export function invitationLines({ invitation, invitationExpiresAt }: Partial<Invitation>): string[] {
  if (!invitation) return [];
  return [
    `Pass on this invitation, for quayside login --invitation. It works once, until ${time(invitationExpiresAt) ?? ''}:`,
    invitation,
  ];
}

async function add(
  client: Client,
  name: string,
  options: { withPassword?: true; role?: Role },
): Promise<void> {
  const password = options.withPassword && (await readNewSecret(`Password of ${name}`));
  const member = await client.members.register({ name, password, role: options.role });
  await client.output.done(member, `Registered ${member.name}.`, ...invitationLines(member));
}

async function invite(client: Client, names: string[]): Promise<void> {
  // A misspelt name must not come to light after others' invitations were replaced.
  for (const name of names) await client.members.get(name);
  const issued: (Invitation & { member: string })[] = [];
  for (const member of names) issued.push({ member, ...(await client.members.invite(member)) });
  await client.output.list(
    issued,
    {
      Member: (one) => one.member,
      Invitation: (one) => one.invitation,
      Expires: (one) => time(one.invitationExpiresAt),
    },
    '',
  );
}

function quotaFacts({ channels, messagesPerSecond, storageBytes }: Quotas): Record<string, Cell> {
  return { Channels: channels, 'Messages a second': messagesPerSecond, Storage: size(storageBytes) };
}
