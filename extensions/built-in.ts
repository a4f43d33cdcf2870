import type { Static, TSchema } from 'typebox';
import type { Database, Sql } from '../platform/database.js';
import type { Route } from '../platform/http/route.js';
import type { Log } from '../platform/log.js';
import type { Tracking } from '../sdk/protocol/api/messages.js';
import type { Batch, Contents } from '../sdk/protocol/batch.js';
import type { Notice } from '../sdk/protocol/notices.js';
import type { Context, Directory, Extension, Message } from './contract.js';
import type { JournalPort } from './tracking/journal-port.js';

/** What a built-in extension asks of the core for its channel. */
export interface Traits {
  /** The journal keeps published messages for this long, and takes them even if nobody reads. */
  keepsSeconds?: number;
  /** Senders may give a priority and a time of delivery. */
  isScheduled?: boolean;
  /** Waiting messages are published at this pace at most. */
  perSecond?: number;
  /** Nothing that reads bodies can be enabled beside it. */
  sealsBodies?: boolean;
}

/** One verdict on a run of one sender's messages. `idsOf` and `describeMessage` take it as it is. */
export interface Recorded extends Omit<Batch, 'sizes' | 'bodies' | 'sequence'> {
  channelId: number;
  /** `repeat`: an idempotency key that an earlier message has. `approved`: by the owner, and yet to be published. */
  status: Tracking['status'] | 'approved' | 'repeat';
  /** The first message's, if they were published. */
  sequence?: number;
  /** The extension, or `moderation`, `rights`, `readers`, `sender` and so on, where they ended or were held. */
  by?: string;
  /** The owner or deputy who decided, where that was `moderation`. */
  moderator?: string;
  reason?: string;
  /** The messages as they came. Only the first verdict on a message has this. */
  received?: Contents;
  /** The messages as they were published, if they were. */
  published?: Contents;
  /** The same, but only if a step changed a body. */
  changed?: Contents;
  /** They have ended on a channel that `sealsBodies`, perhaps before anything saw that they are encrypted. */
  mayBePlaintext?: boolean;
}

export interface Enabled<Settings = unknown> {
  id: number;
  channelId: number;
  settings: Settings;
}

/** A message that is not passing through its channel: a sample, or one that an extension has kept. */
export interface Aside {
  stamps: Omit<Batch, 'sizes' | 'bodies' | 'sequence'>;
  body: Buffer;
}

/** What a step made of such a message. */
export interface Tried<Result> {
  result: Result;
  /** Sends what the step forwarded or emitted, if the transaction commits. */
  send: (sql: Sql) => Promise<void>;
}

/** What the gateway gives a built-in extension's routes and chores. */
export interface Host {
  database: Database;
  directory: Directory & {
    /** These also know members and channels that have ended. */
    memberName(id: number): string;
    channelName(id: number): string;
    ownerIdOf(channelId: number): number;
    /** Resolves once the directory has every change that was committed before the call. */
    catchUp(): Promise<void>;
  };
  enabledOn(channelId: number, extension: string): Enabled | undefined;
  /** An enabled extension's state under a prefix such as `open:`, which has a colon, in the order in which the keys were first set. */
  listState(
    enabled: Enabled,
    prefix: string,
    after: number,
    take: number,
  ): Promise<{ position: number; key: string; value: unknown }[]>;
  /** Runs a step on messages, with the extension's present state, which it leaves as it is. Throws if the step fails. */
  tryStep<Given extends Aside, Result>(
    enabled: Enabled,
    messages: Given[],
    step: (message: Message, context: Context<object>, given: Given) => Result,
  ): Promise<(Given & Tried<Result>)[]>;
  /** Sends notices to members' mailboxes, if the transaction commits. */
  notify(sql: Sql, postings: { to: { memberId: number }; notice: Notice }[]): Promise<void>;
  /** Tells the senders of messages that an extension had kept that they have ended, if the transaction commits. */
  tellUndelivered(
    sql: Sql,
    channelId: number,
    messages: Aside['stamps'][],
    fate: { status: 'discarded' | 'expired'; reason: string },
  ): Promise<void>;
  /** Those of the members whose mailbox has a webhook. */
  withWebhook(memberIds: number[]): Promise<Set<number>>;
  journal: JournalPort;
  secretKey: string;
  log: Log;
}

/** Background work. One gateway at a time does it, but two may overlap while that changes hands. */
export interface Chore {
  name: string;
  seconds: number;
  run(signal: AbortSignal): Promise<void>;
}

/** An extension that ships with the gateway, and so may have tables, routes and chores of its own. */
export interface BuiltIn<Schema extends TSchema = TSchema, Settings = Static<Schema>> extends Extension<
  Schema,
  Settings
> {
  /** Its `flows` may name members' mailboxes. */
  flowsToMailboxes?: boolean;
  /** It rejects only for how a message is signed or encrypted, so the same idempotency key may come again. */
  checksWrapping?: boolean;
  traits?(settings: Settings): Traits;
  /** Part of the transaction that writes these verdicts to the journal, and so on the send path. */
  record?(sql: Sql, verdicts: Recorded[], enabled: Enabled<Settings>): Promise<void>;
  /** How many messages it alone has, which destroying its channel would discard. */
  countKept?(sql: Sql, enabled: Enabled<Settings>): Promise<number>;
  /** Offered whether or not it is enabled anywhere. */
  routes?(host: Host): Route[];
  chores?(host: Host): Chore[];
}

export function defineBuiltIn<const Schema extends TSchema>(extension: BuiltIn<Schema>): BuiltIn<Schema> {
  return extension;
}
