import { Writable } from 'node:stream';
import winston from 'winston';
import { messageOf, QuaysideError, unavailable } from '../sdk/protocol/errors.js';
import { metrics } from './metrics.js';

export type Log = winston.Logger;

let unwritten = '';

function flush(): void {
  if (unwritten) process.stdout.write(unwritten);
  unwritten = '';
}

/** Writes once for each turn of the event loop, since a write for each request would be a tenth of its cost. */
const lines = new Writable({
  decodeStrings: false,
  write(line: string, _encoding, done): void {
    if (!unwritten) setImmediate(flush);
    unwritten += line;
    done();
  },
});
process.on('exit', flush);

/** JSON lines on standard output. Pass names and ids, never a request, a body or an error object whole. */
export function createLog(level: string): Log {
  return winston.createLogger({
    level,
    format: winston.format.combine(winston.format.timestamp(), winston.format.json({ deterministic: false })),
    transports: [new winston.transports.Stream({ stream: lines })],
  });
}

/** What a caller is told of an error. A fault of the gateway's own is logged with what `call` says, and its text is kept back. */
export function publicError(error: unknown, log: Log, call: object = {}): QuaysideError {
  if (error instanceof QuaysideError) return error;
  if (isConnectionFault(error)) return unavailable('The database cannot be reached', error);
  metrics.failures.inc();
  log.error('Unexpected failure', {
    ...call,
    cause: messageOf(error),
    stack: (error as Error | undefined)?.stack,
  });
  return new QuaysideError('internal', 'The gateway failed; its log has the cause');
}

/** pg marks some faults with an SQLSTATE or a system code, and others only in their text. */
function isConnectionFault(error: unknown): boolean {
  const code = (error as { code?: unknown } | undefined)?.code;
  const transientCodes = /^(08|53|57|40P01|25P03|55P03|E(CONN|PIPE|TIMEDOUT|HOST|NET|NOTFOUND|AI_AGAIN))/;
  const transientTexts = /Connection terminated|timeout|not queryable|already released|after calling end/i;
  return (typeof code === 'string' && transientCodes.test(code)) || transientTexts.test(messageOf(error));
}
