import { hash } from 'node:crypto';
import { xml } from '../../../extensions/soap/markup.js';
import { type OutboundAnswer, OutboundError } from '../../../platform/outbound/client.js';
import type { Envelope } from '../../../sdk/protocol/api/messages.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { toText } from '../../../sdk/protocol/text.js';
import { tracePush } from '../../monitoring/observing.js';
import { errorReply, type Verdict } from './answer.js';
import { authorizationOf, type Endpoint } from './endpoint.js';
import type { Connection, Message, Messages } from './formats.js';
import { signatureHeaders } from './signature.js';

const errorLength = 500;

export type Result = Verdict & { status?: number };

export interface Payload {
  headers: Record<string, string>;
  body: Buffer;
  /** The message, if it is one alone. The request joins its trace. */
  envelope?: Envelope;
}

/** Makes one request, and says what came of it. It is `interrupted` if the signal aborts first. */
export function exchange(
  connection: Connection,
  id: string,
  { headers, body, envelope }: Payload,
  read: (answer: OutboundAnswer) => Verdict | Promise<Verdict>,
): Promise<Result> {
  return tracePush(envelope, (trace) =>
    post(connection, id, { headers: { ...headers, ...trace }, body }, read),
  );
}

async function post(
  { services: { outbound }, endpoint, signal }: Connection,
  id: string,
  { headers, body }: Payload,
  read: (answer: OutboundAnswer) => Verdict | Promise<Verdict>,
): Promise<Result> {
  const { url, ca, identity } = endpoint;
  const authorization = authorizationOf(endpoint);
  const judge = async (answer: OutboundAnswer): Promise<Result> => {
    const verdict = await read({ ...answer, body: withoutCredentials(answer, endpoint) });
    return { ...verdict, status: answer.status, error: verdict.error && toText(verdict.error, errorLength) };
  };
  try {
    const answer = await outbound.request({
      method: 'POST',
      url,
      headers: {
        ...headers,
        ...signatureHeaders(endpoint.secrets, id, body),
        ...(authorization && { authorization }),
      },
      body,
      tls: (ca ?? identity) ? { ca, ...identity } : undefined,
      timeoutMs: endpoint.timeoutSeconds * 1000,
      maxBytes: limits.bodyBytes,
      signal,
    });
    return await judge(answer);
  } catch (error) {
    if (!(error instanceof OutboundError)) {
      if (!signal.aborted) throw error;
      return { outcome: 'interrupted', error: 'The webhook was removed, or the gateway stopped' };
    }
    const cause = toText(error.message, errorLength);
    if (!error.head) return { outcome: 'unavailable', error: cause };
    // The status counts, whatever became of the body.
    const result = await judge({ ...error.head, body: Buffer.alloc(0) });
    return result.reply ? { ...result, error: cause, reply: errorReply(cause) } : result;
  }
}

/** The same in every attempt. A redrive or a replay is meant to be handled again, and so has an id of its own. */
export function idOf(messages: Messages): string {
  const ownId = ({ envelope: { id, redriven, sequence } }: Message): string =>
    redriven ? `${id}.${sequence}` : id;
  // A full stop separates the parts of what is signed.
  if (messages.length === 1) return ownId(messages[0]).replaceAll('.', '_');
  return `batch_${hash('sha256', messages.map(ownId).join(), 'base64url')}`;
}

/** An error page may quote the request, and may go on to a requester. Latin-1 keeps every other byte. */
function withoutCredentials({ status, body }: OutboundAnswer, endpoint: Endpoint): Buffer {
  if (status < 300) return body;
  const token = authorizationOf(endpoint)?.split(' ')[1];
  const password = endpoint.login?.password;
  const secrets = [token, password, password && xml`${password}`.xml].filter(
    (secret) => secret !== undefined,
  );
  const hide = (text: string, secret: string): string =>
    text.replaceAll(Buffer.from(secret).toString('latin1'), '(token)');
  return Buffer.from(secrets.reduce(hide, body.toString('latin1')), 'latin1');
}
