import type { Command } from 'commander';
import type { Member, Session as Opened } from '../../sdk/protocol/api/members.js';
import { hasCode, messageOf } from '../../sdk/protocol/errors.js';
import { jsonOf, Rest } from '../../sdk/rest.js';
import { Session } from '../../sdk/session.js';
import { loginOf, tlsInEnvironment, urlOf } from '../client/access.js';
import { withClient } from '../client/client.js';
import { forgetLogin, type Login, storedLogins, storeLogin } from '../client/logins.js';
import { Failure } from '../terminal/failure.js';
import { examples, group, listCommand } from '../terminal/help.js';
import { outputOf } from '../terminal/output.js';
import { readNewSecret, readSecret } from '../terminal/secret.js';
import { time } from '../terminal/words.js';

interface LoginOptions {
  invitation?: true;
  token?: true;
  actingAs?: string;
}

export function addLoginCommands(program: Command): void {
  program
    .command('login')
    .description('log in, and keep the session for later commands')
    .argument('[member]', 'not needed with --invitation or --token')
    .option('--invitation', 'accept an invitation: asks for it, and for a password of your choice')
    .option('--token', 'ask for an API key or a token instead of a password')
    .option('--acting-as <alliance>', 'send in the name of this alliance')
    .addHelpText(
      'after',
      '\nSecrets are asked for at a terminal, or else read from standard input, one a line.',
    )
    .addHelpText(
      'after',
      examples(
        'login admin --url https://quayside.example.org',
        'login portal < password.txt',
        'login --invitation',
      ),
    )
    .action(logIn);

  program.command('logout').description('end the current session, and forget it').action(logOut);

  const logins = group(
    program,
    'logins',
    'list the stored logins, or choose one',
    'logins',
    'logins use portal',
  );
  listCommand(logins, 'list them, the current one first').action(
    async (_options: object, command: Command) => {
      const shown = (await storedLogins()).map(({ member, url, expiresAt }, place) => {
        return { member, url, expiresAt, current: place === 0 };
      });
      await outputOf(command).list(
        shown,
        {
          Member: (login) => login.member,
          Gateway: (login) => login.url,
          Expires: (login) => time(login.expiresAt),
          Current: (login) => login.current,
        },
        'Nobody is logged in. Run: quayside login MEMBER',
      );
    },
  );
  logins
    .command('use <member>')
    .description('make a login the current one')
    .action(async (name: string, _options: object, command: Command) => {
      const login = await loginOf(command, name);
      await storeLogin(login);
      const { member, url } = login;
      await outputOf(command).done({ member, url }, `You are ${member} at ${url}.`);
    });

  program
    .command('whoami')
    .description('show who you are, and at which gateway')
    .action(
      withClient(async (client) => {
        const me = await client.me();
        const { url } = client.access;
        await client.output.details(
          { ...me, url },
          { Member: me.name, Role: me.role, 'Acting member': me.actingMember, Gateway: url },
        );
      }),
    );

  program
    .command('password')
    .description('change your password, which ends your sessions and revokes your credentials')
    .option('--keep-credentials', 'let API keys, certificates and OIDC subjects go on working')
    .action(
      withClient(async (client, options: { keepCredentials?: true }) => {
        const { name } = await client.me();
        const current = await readSecret('Current password');
        await client.session.changePassword(name, current, await readNewSecret('New password'), options);
        const revoked = options.keepCredentials ? '' : ', and any credentials are revoked';
        await client.output.done({}, `The password is changed${revoked}. Run: quayside login ${name}`);
      }),
    );
}

async function logIn(name: string | undefined, options: LoginOptions, command: Command): Promise<void> {
  const url = await urlOf(command);
  const rest = new Rest(url, await tlsInEnvironment());
  const opened = options.token ? await takeToken(rest, options) : await openSession(rest, name, options);
  const me = await new Session(rest, opened, 0).call<Member>('GET', '/v1/sessions/current');
  await storeLogin({ url, member: me.name, ...opened });
  const output = outputOf(command);
  await output.done({ member: me.name, role: me.role, url }, `Logged in as ${me.name} at ${url}.`);
  if (process.env.QUAYSIDE_TOKEN || process.env.QUAYSIDE_MEMBER)
    output.note('The credentials in the environment still come first, unless you give --as.');
}

/** A key or token is kept as it is, but acts as an alliance only through a session. */
async function takeToken(
  rest: Rest,
  { actingAs }: LoginOptions,
): Promise<Pick<Login, 'token' | 'expiresAt'>> {
  const token = (await readSecret('API key or token')).trim();
  if (actingAs === undefined) return { token };
  return jsonOf(rest.fetch({ method: 'POST', path: '/v1/sessions/exchange', json: { actingAs } }, token));
}

async function openSession(rest: Rest, name: string | undefined, options: LoginOptions): Promise<Opened> {
  const post = <Result>(path: string, json: object): Promise<Result> =>
    jsonOf(rest.fetch({ method: 'POST', path, json }));
  const { actingAs } = options;
  if (options.invitation) {
    const invitation = (await readSecret('Invitation')).trim();
    const password = await readNewSecret('New password');
    const invited = await post<Member>('/v1/invitations/accept', { invitation, password });
    return post('/v1/sessions', { name: invited.name, password, actingAs });
  }
  if (name === undefined) throw new Failure('usage', 'Say who you are, as in: quayside login admin');
  return post('/v1/sessions', { name, password: await readSecret(`Password of ${name}`), actingAs });
}

/** The login is forgotten even if the gateway cannot be told. */
async function logOut(_options: object, command: Command): Promise<void> {
  const login = await loginOf(command);
  const { member, url, token, expiresAt } = login;
  await forgetLogin(login);
  // A key or token that was given is not ours to end.
  if (expiresAt !== undefined) {
    await new Rest(url, await tlsInEnvironment())
      .fetch({ method: 'DELETE', path: '/v1/sessions/current' }, token)
      .catch((error: unknown) => {
        if (hasCode(error, 'unauthenticated')) return;
        throw new Failure('unavailable', messageOf(error), [
          `The login is forgotten here, but its session lasts until ${expiresAt}.`,
        ]);
      });
  }
  const [next] = await storedLogins();
  const output = outputOf(command);
  await output.done({ member, url }, `Logged ${member} out of ${url}.`);
  if (next) output.note(`You are now ${next.member} at ${next.url}.`);
}
