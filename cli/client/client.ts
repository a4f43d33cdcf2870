import type { Command } from 'commander';
import { Administration } from '../../sdk/administration/index.js';
import type { Gateway } from '../../sdk/gateway.js';
import { hasCode } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import { Rest } from '../../sdk/rest.js';
import { Session } from '../../sdk/session.js';
import { Failure } from '../terminal/failure.js';
import { type Output, outputOf } from '../terminal/output.js';
import { type Access, accessOf } from './access.js';

/** What a command works with: the SDK's administration, and the output. */
export class Client extends Administration {
  private connecting: Promise<Gateway> | undefined;

  constructor(
    readonly access: Access,
    readonly session: Session,
    readonly output: Output,
  ) {
    super(session);
  }

  /** The whole SDK, which takes longer to load and opens a WebSocket. */
  gateway(): Promise<Gateway> {
    return (this.connecting ??= import('../../sdk/gateway.js').then(({ connect }) => connect(this.access)));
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
    const client = new Client(access, new Session(new Rest(access.url), access, 0), outputOf(this));
    try {
      await run(client, ...given);
    } catch (error) {
      if (!hasCode(error, 'unauthenticated')) throw error;
      throw new Failure('denied', error.message, [`Run: quayside login MEMBER --url ${access.url}`]);
    } finally {
      await client.close();
    }
  };
}
