import type { Problem } from './errors.js';

/** How a reply finds a caller who is waiting for it. */
export interface CallAddress {
  /** Names one instance of the requester, on whichever gateway it is. */
  caller: string;
  call: number;
  /** When the caller stops waiting, by the gateways' clock. The request expires then. */
  deadline: number;
  /**
   * Set by the gateway, and 1 unless given. A request that goes several ways is divided among them, and each answer or
   * failure brings its share back. So the caller knows when no more can come, however the request was passed on.
   */
  share?: number;
}

/** What makes a message a request. */
export interface RequestTerms {
  /** The channel for its replies, in place of the requester's mailbox. */
  replyTo?: string;
  /** Makes it synchronous. */
  address?: CallAddress;
  /** Though synchronous, it is not refused for want of a provider. */
  waits?: true;
  /** Though synchronous, it may have an idempotency key: its door keeps the reply for a resend. */
  isKeyed?: true;
  /** Set by the gateway in a copy: the id that the requester knows. */
  id?: string;
  /** Set by the gateway if only some readers were providers: those that have a share. */
  among?: number[];
}

/** What makes a message a reply. */
export interface ReplyTerms {
  /** The id of what it answers, as the sender of that knows it. */
  to: string;
  /** The id of the copy that the replier received, if that is another. Goes no further than intake. */
  copy?: string;
  isError?: true;
  /** More is to come. */
  isInterim?: true;
  /** Set by the gateway while the caller waits. */
  address?: CallAddress;
  /** Set by intake on a reply that the interceptor is to reject. */
  refusal?: string;
}

/** Why a request will get no reply by one of the ways that it went. */
export interface Failure {
  code: 'no_provider' | 'dead_lettered' | 'rejected' | 'timeout' | 'undelivered';
  detail: string;
  rejectedBy?: string;
  /** The reader that it did not reach, or that gave it up. */
  recipient?: string;
}

/** What a rejection means for a request. */
export function failureOf({ detail, rejectedBy }: Problem): Failure {
  return { code: rejectedBy === 'readers' ? 'no_provider' : 'rejected', detail, rejectedBy };
}

/** The header of a reply to a message with this id and header. */
export function answering(
  id: string,
  { correlationId, request }: { correlationId?: string; request?: RequestTerms },
): { correlationId: string; reply: ReplyTerms } {
  const to = request?.id ?? id;
  const address = request?.address && request.address.deadline > Date.now() ? request.address : undefined;
  return { correlationId: correlationId ?? to, reply: { to, address } };
}
