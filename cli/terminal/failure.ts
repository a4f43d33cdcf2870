import { type ErrorCode, messageOf, particularsOf, QuaysideError } from '../../sdk/protocol/errors.js';
import { printable, printableJson } from './printable.js';

export const exitCodes = {
  failed: 1,
  /** The command line, or a file that it names, is faulty. */
  usage: 2,
  denied: 3,
  notFound: 4,
  /** The gateway understood, and said no. */
  refused: 5,
  /** The same command may succeed later. */
  unavailable: 6,
  differs: 7,
  /** As a shell reports SIGINT and SIGPIPE. */
  interrupted: 130,
  outputClosed: 141,
} as const;

export type FailureKind = keyof typeof exitCodes;

/** Ends a command. Each of `notes` is a line of its own: a particular, or what to do. */
export class Failure extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly notes: string[] = [],
  ) {
    super(message);
  }
}

const kinds: Partial<Record<ErrorCode, FailureKind>> = {
  invalid_request: 'usage',
  too_large: 'usage',
  unauthenticated: 'denied',
  forbidden: 'denied',
  not_found: 'notFound',
  already_exists: 'refused',
  channel_quota: 'refused',
  conflict: 'refused',
  idempotency_conflict: 'refused',
  rejected: 'refused',
  undelivered_messages: 'refused',
  no_provider: 'unavailable',
  timeout: 'unavailable',
};

function adviceOn({ code, message }: QuaysideError): string[] {
  if (code !== 'unavailable') return [];
  return message.includes('certificate')
    ? ["If a private authority issued the gateway's certificate, set QUAYSIDE_CA to its file."]
    : ['Check that the gateway is running and can be reached, and try again.'];
}

export function failureOf(error: unknown): Failure {
  if (error instanceof Failure) return error;
  if (!(error instanceof QuaysideError)) return new Failure('failed', messageOf(error));
  const particulars = particularsOf(error);
  const kind = error.retryable ? 'unavailable' : (kinds[error.code] ?? 'failed');
  const { rejectedBy } = error.details;
  const message = error.message.replace('use force=true', 'add --force');
  const notes = particulars.concat(adviceOn(error));
  return new Failure(kind, rejectedBy ? `Rejected by ${rejectedBy}: ${message}` : message, notes);
}

/** Tells of an error on standard error, and returns the exit code. */
export function report(error: unknown, asJson = false): number {
  const { kind, message, notes } = failureOf(error);
  if (kind === 'outputClosed') return exitCodes[kind];
  if (asJson) {
    const problem =
      error instanceof QuaysideError ? error.toProblem() : { code: kind, detail: message, notes };
    console.error(printableJson(problem));
  } else {
    console.error([`quayside: ${message}`, ...notes].map(printable).join('\n  '));
  }
  return exitCodes[kind];
}
