import { createHmac, timingSafeEqual } from 'node:crypto';
import type { SocketDoor } from '../../platform/http/listener.js';
import { type Log, publicError } from '../../platform/log.js';
import type { Contents } from '../../sdk/protocol/batch.js';
import { hasCode, messageOf, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { Link, type Payload } from '../../sdk/protocol/link.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { GatewayAddress } from './presence.js';

export const peerPath = '/internal/peer';

/** Input and output are JSON, except that an output may carry messages as `batches`. */
type Handler = (input: never, signal?: AbortSignal) => unknown;

/** Calls between gateways. They go over a WebSocket rather than RabbitMQ, whose alarms would block them. */
export class Peers {
  private readonly handlers = new Map<string, Handler>();
  private readonly links = new Map<string, Promise<Link>>();

  constructor(
    private readonly self: GatewayAddress,
    private readonly secretKey: string,
    private readonly log: Log,
    private readonly ca?: string[],
  ) {}

  readonly door: SocketDoor = (request) => {
    const expected = Buffer.from(`Bearer ${this.tokenFor(this.self)}`);
    const given = Buffer.from(request.headers.authorization ?? '');
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
      throw new QuaysideError('unauthenticated', 'Only gateways may connect here');
    }
    return Promise.resolve((socket, transport) => {
      new Link(socket, transport, (operation, { value }) => this.answer(operation, value));
    });
  };

  handle(operation: string, handler: Handler): void {
    this.handlers.set(operation, handler);
  }

  /** A call to this gateway itself is a plain function call, and only then does the signal reach the handler. */
  async call<Output>(
    gateway: GatewayAddress,
    operation: string,
    input: unknown,
    signal?: AbortSignal,
  ): Promise<Output> {
    if (gateway.id === this.self.id) return (await this.run(operation, input, signal)) as Output;
    const { value, batches = [] } = await (await this.linkTo(gateway)).call(operation, { value: input });
    return (batches.length > 0 ? { ...(value as object), batches } : value) as Output;
  }

  close(): void {
    for (const link of this.links.values())
      link.then((open) => open.close('The gateway is stopping'), ignore);
  }

  private run(operation: string, input: unknown, signal?: AbortSignal): unknown {
    const handler = this.handlers.get(operation);
    if (!handler) throw unavailable(`The gateway that is in charge does not know ${operation}`);
    return handler(input as never, signal);
  }

  private async answer(operation: string, input: unknown): Promise<Payload> {
    try {
      const output = (await this.run(operation, input)) as { batches?: Contents[] } | null | undefined;
      return output?.batches
        ? { value: { ...output, batches: [] }, batches: output.batches }
        : { value: output };
    } catch (error) {
      throw publicError(error, this.log);
    }
  }

  private linkTo(gateway: GatewayAddress): Promise<Link> {
    let link = this.links.get(gateway.id);
    if (!link) {
      link = Link.open(new URL(peerPath, gateway.address), this.tokenFor(gateway), { ca: this.ca }).catch(
        (error: unknown) => {
          const hint = hasCode(error, 'unauthenticated')
            ? 'It has restarted, or has another secret key'
            : undefined;
          this.log.warn('Cannot reach another gateway', {
            address: gateway.address,
            cause: messageOf(error),
            hint,
          });
          throw unavailable('The gateway that is in charge cannot be reached', error);
        },
      );
      this.links.set(gateway.id, link);
      void link.then((open) => open.ended, ignore).then(() => this.links.delete(gateway.id));
    }
    return link;
  }

  /** Good for one run of one gateway only. */
  private tokenFor({ id }: GatewayAddress): string {
    return createHmac('sha256', this.secretKey).update(`peer ${id}`).digest('base64url');
  }
}
