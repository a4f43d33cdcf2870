import type { Sql } from '../../platform/database.js';
import type { Recipient, RecipientStatus, Tracking } from '../../sdk/protocol/api/messages.js';
import type { Header } from '../../sdk/protocol/header.js';
import type { Range } from '../../sdk/protocol/ranges.js';

/** Consecutive messages of one sender's stream. */
export interface Span {
  stream: string;
  number: number;
  count: number;
}

/** One unbroken time during which a member may read a channel. */
export interface Reader {
  readerId: number;
  memberId: number;
  channelId: number;
  sequences: Range;
}

export interface Progress {
  readerId: number;
  handedThrough: number;
  /** Acknowledged, or ended in some other way. */
  settled: Range[];
  hasEnded: boolean;
}

export interface ReaderRange {
  readerId: number;
  first: number;
  last: number;
}

/** How far a member's mail has been read: by sequence, and relayed replies by their position in the journal. */
export interface Mailbox {
  memberId: number;
  through: number;
  relayedThrough: number;
}

export interface Mail extends Span {
  memberId: number;
  channelId: number;
  senderId: number;
  /** Null for replies that were relayed to their callers. */
  sequence: number | null;
  /** In the journal. */
  position: number;
  at: Date;
  headers: Header[];
}

/** One message, and where it stands now. */
export interface Traced {
  tracking: Tracking;
  channelId: number;
  senderId: number;
  span: Span;
  header: Header;
  /** The sequence is the message's for that reader, which a redrive changes. */
  recipients: (Recipient & { readerId: number; memberId: number; sequence: number })[];
  /** The entitlement rule. */
  mayBeSeenBy(memberId: number): Promise<boolean>;
}

/** What is known of a message even where tracking is off. Each list has the oldest first. */
export interface Past {
  verdicts: {
    status: Tracking['status'];
    at: Date;
    redrivenTo: number | null;
    by: string | null;
    reason: string | null;
  }[];
  /** Each time that it ended for a reader without being acknowledged. */
  endings: {
    readerId: number;
    status: RecipientStatus;
    reason: string;
    at: Date;
    attempts: number | null;
    error: string | null;
  }[];
  /** Of the readers that are still trying. */
  failures: { readerId: number; attempts: number; error: string }[];
}

/** What tracking needs to know of the message path. */
export interface JournalPort {
  /** From memory. An extension can only have been enabled anywhere if `version` has changed. */
  usageOf(extension: string): { isEnabled: boolean; version: number };
  find(id: string): Promise<Traced | undefined>;
  pastOf(message: Traced): Promise<Past>;
  /** The headers of each span, which must lie within one verdict. None if the journal no longer has them. */
  headersOf(sql: Sql, spans: Span[]): Promise<Header[][]>;
  /** Those who could read any of the given sequences of each channel. */
  readersOf(sql: Sql, ranges: { channelId: number; first: number; last: number }[]): Promise<Reader[]>;
  /** The channels that a member owns or reads now. */
  channelsOpenTo(sql: Sql, memberId: number): Promise<number[]>;
  progressOf(sql: Sql, readerIds: number[]): Promise<Progress[]>;
  /** Of settled ranges, the parts that were settled without being acknowledged. */
  unacknowledged(sql: Sql, ranges: ReaderRange[]): Promise<ReaderRange[]>;
  /** Where each member's mailbox stood before a time. Members without a mailbox are left out. */
  mailboxesAt(sql: Sql, memberIds: number[], time: Date): Promise<Mailbox[]>;
  /** What came to the mailboxes after that and up to a time, in order for each. */
  mailAfter(sql: Sql, from: Mailbox[], until: Date, take: number): Promise<Mail[]>;
}
