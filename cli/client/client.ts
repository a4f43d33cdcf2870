import type { Command } from 'commander';
import { Administration } from '../../sdk/administration/index.js';
import type { ConnectOptions, Gateway } from '../../sdk/gateway.js';
import type { Member } from '../../sdk/protocol/api/members.js';
import { hasCode } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import { type CallOptions, Rest } from '../../sdk/rest.js';
import { Session } from '../../sdk/session.js';
import { Failure } from '../terminal/failure.js';
import { type Output, outputOf } from '../terminal/output.js';
import { type Access, accessOf } from './access.js';

/** For a list that is read to its end. */
export const longPages: CallOptions & { limit: number } = { limit: 1000 };

/** How long a send waits for a gateway that has gone away. */
const outageMs = 20_000;

type Me = Member & { actingMember?: string };

/** What a command works with: the SDK's administration, and the output. */
export class Client extends Administration {
  private connecting: Promise<Gateway> | undefined;
  private identifying: Promise<Me> | undefined;

  constructor(
    readonly access: Access,
    readonly session: Session,
    readonly output: Output,
  ) {
    super(session);
  }

  me(): Promise<Me> {
    return (this.identifying ??= this.session.call('GET', '/v1/sessions/current'));
  }

  /** The member given, or else the caller. */
  async nameOr(member: string | undefined): Promise<string> {
    return member ?? (await this.me()).name;
  }

  /** The whole SDK, which takes longer to load and opens a WebSocket. */
  gateway(options: Pick<ConnectOptions, 'keys'> = {}): Promise<Gateway> {
    return (this.connecting ??= import('../../sdk/gateway.js').then(({ connect }) =>
      connect({ ...this.access, ...options, timeoutMs: outageMs }),
    ));
  }

  async close(): Promise<void> {
    await this.connecting?.then((gateway) => gateway.close({ timeoutMs: 2000 }), ignore);
    await this.session.end('keep', AbortSignal.timeout(4000)).catch(ignore);
  }
}

/** Makes a command's action, which gets a client and then the command's arguments and options. */
export function withClient<Arguments extends unknown[]>(
  run: (client: Client, ...given: Arguments) => Promise<unknown>,
): (this: Command, ...given: Arguments) => Promise<void> {
  return async function (...given) {
    const access = await accessOf(this);
    const client = new Client(
      access,
      new Session(new Rest(access.url, access.tls), access, 0),
      outputOf(this),
    );
    try {
      await run(client, ...given);
    } catch (error) {
      if (!hasCode(error, 'unauthenticated')) throw error;
      throw new Failure('denied', error.message, [
        'Run quayside login again or, in a script, check the QUAYSIDE_* credentials.',
      ]);
    } finally {
      await client.close();
    }
  };
}
