import { Pool } from 'undici';
import { ownNamespace } from '../../extensions/soap/names.js';
import { envelopeNamespaces } from '../../sdk/protocol/soap.js';
import { type Entrance, password } from '../quayside.js';
import { basic, SequenceSource } from '../sequence-source.js';
import type { Route } from '../workload.js';

/** Returns the answer's text, and throws unless it is a success. */
export async function post(
  pool: Pool,
  path: string,
  headers: Record<string, string>,
  body: Buffer | string,
): Promise<string> {
  const answer = await pool.request({ method: 'POST', path, headers, body });
  const text = await answer.body.text();
  if (answer.statusCode >= 300) throw new Error(`${path}: ${text}`);
  return text;
}

/** Posts each body on a pool of connections. */
export function posting(
  url: string,
  headers: Record<string, string>,
  wrap: (body: Buffer) => Buffer | string = (body) => body,
): Route {
  const { origin, pathname } = new URL(url);
  const pool = new Pool(origin);
  return { send: (body) => post(pool, pathname, headers, wrap(body)), close: () => pool.close() };
}

/** The header of a session that has just been opened. */
export async function logIn(url: string, name: string): Promise<{ authorization: string }> {
  const answer = await fetch(`${url}/v1/sessions`, {
    method: 'POST',
    body: JSON.stringify({ name, password }),
  });
  const { token } = (await answer.json()) as { token: string };
  return { authorization: `Bearer ${token}` };
}

export const overHttp: Entrance = async (url, member, channel) =>
  posting(`${url}/v1/channels/${channel}/messages`, {
    ...(await logIn(url, member)),
    'content-type': 'application/octet-stream',
  });

function asElement(body: Buffer): string {
  return `<Bytes xmlns="${ownNamespace}">${body.toString('base64')}</Bytes>`;
}

export const overSoap: Entrance = async (url, member, channel) =>
  posting(
    `${url}/v1/channels/${channel}/soap`,
    { ...(await logIn(url, member)), 'content-type': 'text/xml' },
    (body) =>
      `<s:Envelope xmlns:s="${envelopeNamespaces['1.1']}"><s:Body>${asElement(body)}</s:Body></s:Envelope>`,
  );

/** One WS-ReliableMessaging sequence, whose requests overtake each other. */
export const inSequence: Entrance = async (url, member, channel) => {
  const source = new SequenceSource(`${url}/v1/channels/${channel}/soap`, basic(member, password));
  await source.create();
  let sent = 0;
  return {
    async send(body) {
      const number = ++sent;
      const { ranges, text } = await source.send(number, asElement(body));
      if (!ranges.some(([lower, upper]) => lower <= number && number <= upper))
        throw new Error(`Message ${number} was not acknowledged: ${text}`);
    },
    async close() {
      await source.end('TerminateSequence', sent);
    },
  };
};
