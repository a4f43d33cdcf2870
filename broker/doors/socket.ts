import type { SocketDoor } from '../../platform/http/listener.js';
import { hasCode, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { Link } from '../../sdk/protocol/link.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { DoorServices } from './services.js';
import { SocketSession } from './socket-session.js';

interface Connection {
  link: Link;
  session: SocketSession;
}

/** The SDK's door. A socket lasts no longer than the session or credential that opened it. */
export class Sockets {
  private readonly connections = new Set<Connection>();
  private readonly inspecting = setInterval(() => this.closeIfSidelined(), 1000);

  constructor(private readonly services: DoorServices) {}

  readonly door: SocketDoor = async ({ headers, socket: transport }) => {
    const { authenticator, presence } = this.services;
    if (presence.isSidelined) throw unavailable('RabbitMQ cannot be reached');
    // A browser adds a password that it remembers to a socket that any page opens.
    if (/^basic /i.test(headers.authorization ?? ''))
      throw new QuaysideError('unauthenticated', "A socket needs a session's token, or a key as Bearer");
    const caller = await authenticator.authenticate(
      { headers, socket: transport },
      transport.remoteAddress ?? '',
    );
    return (socket) => {
      const session = new SocketSession(this.services, caller);
      const link = new Link(socket, transport, (operation, payload) => session.respond(operation, payload));
      const connection = { link, session };
      this.connections.add(connection);
      const unwatch = authenticator.watch(caller, (cause) => {
        session.drain();
        link.close(
          hasCode(cause, 'unauthenticated') ? 'the session has ended' : 'the session cannot be checked',
          1008,
        );
      });
      void link.ended.then(() => {
        unwatch();
        session.drain();
        this.connections.delete(connection);
      });
    };
  };

  /** Answers the calls that are under way, then sends the clients to another gateway. */
  async close(graceMs: number): Promise<void> {
    clearInterval(this.inspecting);
    const deadline = performance.now() + graceMs;
    const closing = [...this.connections].map(async ({ link, session }) => {
      session.drain();
      do await pause(20);
      while (session.busy > 0 && performance.now() < deadline);
      link.close('the gateway is stopping', 1001);
    });
    await Promise.all(closing);
  }

  private closeIfSidelined(): void {
    if (!this.services.presence.isSidelined) return;
    for (const { link } of this.connections) link.close('the gateway cannot reach RabbitMQ', 1013);
  }
}
