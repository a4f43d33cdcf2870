import type { SocketDoor } from '../../platform/http/listener.js';
import type { Caller } from '../../platform/http/route.js';
import { hasCode, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { Link } from '../../sdk/protocol/link.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { DoorServices } from './services.js';
import { SocketSession } from './socket-session.js';

interface Connection {
  token: Required<Caller>['session'];
  link: Link;
  session: SocketSession;
}

/** The SDK's door. A socket lasts no longer than the session that opened it. */
export class Sockets {
  private readonly connections = new Set<Connection>();
  private readonly expiring = setInterval(() => void this.closeEnded(), 1000);

  constructor(private readonly services: DoorServices) {
    services.view.onChange(() => this.closeEnded());
  }

  readonly door: SocketDoor = async ({ headers, socket: { remoteAddress = '' } }) => {
    if (this.services.presence.isSidelined) throw unavailable('RabbitMQ cannot be reached');
    const caller = await this.services.authenticator.authenticate(headers.authorization, remoteAddress);
    const token = caller.session;
    if (token === undefined) throw new QuaysideError('unauthenticated', "A socket needs a session's token");
    return (socket, transport) => {
      const session = new SocketSession(this.services, caller);
      const link = new Link(socket, transport, (operation, payload) => session.respond(operation, payload));
      const connection = { token, link, session };
      this.connections.add(connection);
      // The session may have ended while the socket was being opened.
      void this.closeIfEnded(connection);
      void link.ended.then(() => {
        session.drain();
        this.connections.delete(connection);
      });
    };
  };

  /** Answers the calls that are under way, then sends the clients to another gateway. */
  async close(graceMs: number): Promise<void> {
    clearInterval(this.expiring);
    const deadline = performance.now() + graceMs;
    const closing = [...this.connections].map(async ({ link, session }) => {
      session.drain();
      do await pause(20);
      while (session.busy > 0 && performance.now() < deadline);
      link.close('the gateway is stopping', 1001);
    });
    await Promise.all(closing);
  }

  private async closeEnded(): Promise<void> {
    await Promise.all([...this.connections].map((connection) => this.closeIfEnded(connection)));
  }

  private async closeIfEnded({ token, link, session }: Connection): Promise<void> {
    try {
      await this.services.authenticator.check(token);
      if (this.services.presence.isSidelined) link.close('the gateway cannot reach RabbitMQ', 1013);
    } catch (error) {
      session.drain();
      link.close(
        hasCode(error, 'unauthenticated') ? 'the session has ended' : 'the session cannot be checked',
        1008,
      );
    }
  }
}
