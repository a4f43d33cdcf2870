import { IncomingMessage, ServerResponse } from 'node:http';
import type { Express } from 'express';

/**
 * Express gives each request and response a new prototype, which makes V8 slow at every later access to them.
 * A server that makes them of these classes has given them that prototype from the start.
 */
export class NativeMessages {
  readonly classes: { IncomingMessage: typeof IncomingMessage; ServerResponse: typeof ServerResponse } = {
    IncomingMessage: class extends IncomingMessage {},
    ServerResponse: class<Request extends IncomingMessage> extends ServerResponse<Request> {},
  };

  adopt(application: Express): void {
    const { IncomingMessage: request, ServerResponse: response } = this.classes;
    application.request = Object.setPrototypeOf(request.prototype, application.request) as Express['request'];
    application.response = Object.setPrototypeOf(
      response.prototype,
      application.response,
    ) as Express['response'];
  }
}
