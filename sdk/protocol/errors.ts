/** Every error code, with its HTTP status and whether the same call may succeed later. */
export const errorCodes = {
  invalid_request: { status: 400, title: 'The request is not valid', retryable: false },
  unauthenticated: { status: 401, title: 'Not logged in', retryable: false },
  forbidden: { status: 403, title: 'Not allowed', retryable: false },
  channel_quota: { status: 403, title: 'Too many channels', retryable: false },
  not_found: { status: 404, title: 'Not found', retryable: false },
  method_not_allowed: { status: 405, title: 'Method not allowed', retryable: false },
  already_exists: { status: 409, title: 'The name is taken', retryable: false },
  conflict: { status: 409, title: 'Not possible in the present state', retryable: false },
  undelivered_messages: { status: 409, title: 'Messages would be discarded', retryable: false },
  idempotency_conflict: { status: 409, title: 'The key belongs to another message', retryable: false },
  stale_receipt: { status: 409, title: 'The receipt is no longer valid', retryable: false },
  transaction_aborted: { status: 409, title: 'The transaction was aborted', retryable: false },
  closed: { status: 410, title: 'The connection was closed', retryable: false },
  too_large: { status: 413, title: 'Too large', retryable: false },
  rejected: { status: 422, title: 'The message was rejected', retryable: false },
  bad_signature: { status: 422, title: 'The signature is wrong or missing', retryable: false },
  undecryptable: { status: 422, title: 'The message cannot be decrypted', retryable: false },
  rate_limited: { status: 429, title: 'Too many requests', retryable: true },
  storage_quota: { status: 429, title: 'Too much is stored', retryable: true },
  buffer_full: { status: 429, title: 'Too many sends are waiting', retryable: true },
  internal: { status: 500, title: 'The gateway failed', retryable: false },
  corrupted: { status: 502, title: 'The bytes do not match their checksum', retryable: false },
  provider_error: { status: 502, title: 'The provider answered with an error', retryable: false },
  dead_lettered: { status: 502, title: 'The request became a dead letter', retryable: false },
  undelivered: { status: 502, title: 'The request was not delivered', retryable: false },
  no_provider: { status: 503, title: 'Nobody is serving requests', retryable: false },
  unavailable: { status: 503, title: 'Not available at the moment', retryable: true },
  timeout: { status: 504, title: 'No reply came in time', retryable: false },
} as const;

export type ErrorCode = keyof typeof errorCodes;

export interface FieldError {
  field?: string;
  message: string;
}

export interface ErrorDetails {
  errors?: FieldError[];
  /** The step that rejected a message: an extension's name, or `moderation`, `readers`, `rights`, `attachments` or `channel`. */
  rejectedBy?: string;
  /** The id of the message or transaction concerned. */
  id?: string;
  /** The member that answered a request with an error, or gave it up. */
  recipient?: string;
  /** How many messages a refused change would have discarded. */
  count?: number;
  /** The most messages that a rate limit lets through at once. */
  burst?: number;
  /** The receipts that were stale. */
  receipts?: string[];
  retryAfterMs?: number;
}

/** An error as it crosses the wire or rests in the journal. */
export interface Problem extends ErrorDetails {
  code: ErrorCode;
  detail: string;
}

export class QuaysideError extends Error {
  override readonly name = 'QuaysideError';
  readonly retryable: boolean;

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly details: ErrorDetails = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
    // A newer gateway may answer with a code that this version does not know.
    this.retryable = code in errorCodes && errorCodes[code].retryable;
  }

  static from({ code, detail, ...details }: Problem): QuaysideError {
    return new QuaysideError(code, detail, details);
  }

  toProblem(): Problem {
    return { code: this.code, detail: this.message, ...this.details };
  }
}

export function invalid(field: string, message: string, code: ErrorCode = 'invalid_request'): QuaysideError {
  return new QuaysideError(code, `${field} ${message}`, { errors: [{ field, message }] });
}

export function unavailable(message: string, cause?: unknown): QuaysideError {
  return new QuaysideError('unavailable', message, { retryAfterMs: 1000 }, { cause });
}

export function hasCode(error: unknown, code: ErrorCode): error is QuaysideError {
  return error instanceof QuaysideError && error.code === code;
}

export function isRetryable(error: unknown): error is QuaysideError {
  return error instanceof QuaysideError && error.retryable;
}

/** What an error's findings say beyond its message, a line for each. */
export function particularsOf({ message: said, details }: QuaysideError): string[] {
  return (details.errors ?? [])
    .filter(({ message }) => !said.includes(message))
    .map(({ field, message }) => (field ? `${field}: ${message}` : message));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}
