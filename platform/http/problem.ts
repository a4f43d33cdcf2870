import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { errorCodes, type QuaysideError } from '../../sdk/protocol/errors.js';

export const problemType = 'application/problem+json';

export const basicChallenge = 'Basic realm="Quayside", charset="UTF-8"';

export function retryAfter({ details }: QuaysideError): Record<string, string> {
  return { 'retry-after': String(Math.ceil((details.retryAfterMs ?? 1000) / 1000)) };
}

export function problemDocument(
  error: QuaysideError,
  status: number = errorCodes[error.code].status,
): object {
  const { title } = errorCodes[error.code];
  return { type: `urn:quayside:problem:${error.code}`, title, status, ...error.toProblem() };
}

/** Answers and hangs up, where Node has made no response object: for a refused upgrade, or bytes that are not HTTP. */
export function refuseConnection(
  transport: Socket,
  error: QuaysideError,
  status: number = errorCodes[error.code].status,
): void {
  const body = JSON.stringify(problemDocument(error, status));
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}`,
    'Connection: close',
    `Content-Type: ${problemType}`,
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  transport.end(`${head.join('\r\n')}\r\n\r\n${body}`);
  transport.destroySoon();
}
