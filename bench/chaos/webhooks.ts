import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { loopback, portChooser } from '../../cli/launcher/ports.js';
import { connect, type Envelope } from '../../sdk/index.js';
import { targetOf } from './cast.js';
import { envelopeOf } from './webhook-request.js';

/** An endpoint keeps these when it is restarted, and so comes back without telling the gateway. */
export interface EndpointSettings {
  port: number;
  secret: string;
}

export async function attachWebhooks(
  url: string,
  token: string,
  channels: string[],
): Promise<EndpointSettings> {
  const port = await portChooser()();
  const secret = `whsec_${randomBytes(32).toString('base64')}`;
  const gateway = await connect({ url, token });
  for (const channel of channels) {
    await gateway.webhooks.set(targetOf(channel), {
      url: `http://${loopback}:${port}`,
      secret,
      timeoutSeconds: 3,
    });
  }
  await gateway.close();
  return { port, secret };
}

/** A wrong signature ends the process, and so fails the run. `connection` is the port that a request came from. */
export async function serveWebhooks(
  { port, secret }: EndpointSettings,
  handle: (envelope: Envelope, body: Buffer, connection: number | undefined) => void,
): Promise<void> {
  const verifier = new Webhook(secret);
  const server = createServer((request, response) => {
    const connection = request.socket.remotePort;
    const accept = (body: Buffer): void => {
      verifier.verify(body, request.headers as Record<string, string>, { jsonParse: false });
      handle(envelopeOf(request.headers), body, connection);
      response.writeHead(204).end();
    };
    buffer(request).then(accept, () => response.destroy());
  });
  await once(server.listen(port, loopback), 'listening');
}
