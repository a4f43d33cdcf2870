import type { Static, TSchema } from 'typebox';
import type { MemberKey } from '../sdk/protocol/api/keys.js';
import type { Description } from '../sdk/protocol/api/messages.js';
import type { FieldError } from '../sdk/protocol/errors.js';
import type { Job } from './task.js';

/** A message as a step sees it. It must not be changed in place. */
export type Message = Readonly<Description & { body: Buffer }>;

/** A message that a step makes. A string is sent as text, bytes as they are, and anything else as JSON. */
export interface Draft {
  body: unknown;
  contentType?: string;
  type?: string;
  correlationId?: string;
  headers?: Record<string, string>;
}

/** What a step says of a message. Saying nothing lets it pass. */
export interface Verdict {
  /** The sender is told this, and the `errors`. */
  reject?: string;
  errors?: FieldError[];
  /** `admit` only: the message waits for the owner, who is shown this, even on a channel without moderation. */
  hold?: string;
  /** `admit` only: the message needs no moderation, unless another step holds it. */
  approve?: boolean;
  /** `admit` only: the message waits for its time and its turn. */
  schedule?: { at?: number; priority?: number };
  /** `publish` and `inflow` only: what readers get instead. */
  change?: Partial<Omit<Draft, 'correlationId'>>;
  /** `publish` only: the step has kept the message, so it is not refused for want of readers. */
  taken?: boolean;
  /** `inflow` only: the copy ends here, for this reason, and nobody is told. */
  absorb?: string;
  /** A small JSON value that readers find in the message's `marks`, under the extension's name. */
  mark?: unknown;
}

/** JSON values of one enabled extension. They commit with the journal, so a crash never applies a step twice. */
export interface State {
  /** A copy of the value, or undefined if there is none. */
  get(key: string): unknown;
  /** `wakeAt` has the `wake` step called for this key at that time, unless the key is set again or deleted first. */
  set(key: string, value: unknown, options?: { wakeAt?: number }): void;
  delete(key: string): void;
}

/** What an extension may know of members and channels. Names are found in any letter case. */
export interface Directory {
  member(name: string): Readonly<MemberFacts> | undefined;
  channel(name: string): Readonly<ChannelFacts> | undefined;
}

export interface MemberFacts {
  id: number;
  name: string;
  /** The public keys that it has registered. */
  keys: readonly MemberKey[];
}

export interface ChannelFacts {
  id: number;
  name: string;
  owner: string;
  /** Those who have the right to read it now. */
  readers: readonly string[];
}

/** Where an extension is enabled. */
export interface Placement {
  /** A channel's name; for the kind `member`, that of the mailbox. */
  channel: string;
  owner: string;
  directory: Directory;
}

/**
 * A step may run several times for one message, and only the run that commits counts; so it acts through these
 * alone. If it rejects the message, what it did counts, and what the steps before it in that stage did does not.
 */
export interface Context<Settings> extends Placement {
  settings: Settings;
  /** Milliseconds since 1970, to be used in place of the clock. */
  now: number;
  state: State;
  /**
   * The result of heavy work, which is done in another process, in batches, within limits of time and memory.
   * If it is not known yet, this throws, and the step runs again when it is.
   */
  perform<Input, Finding>(job: Job<Input, Finding>, input: Input): Finding;
  /**
   * Sends a copy of the message to a channel named in `flows`, under its sender's name. False if the right has lapsed.
   * The copy of a synchronous request is refused where there is no provider, unless it `waits` for one.
   */
  forward(channel: string, options?: { waits?: boolean }): boolean;
  /**
   * Answers the message with an error, if it is a request. The message goes on, and is not refused for want of readers.
   * Nobody waits any more for replies to it or to its copies, so they have no deadline and need no provider.
   */
  replyWithError(code: 'dead_lettered' | 'no_provider' | 'rejected', reason: string): void;
  /** Sends a new message, as `quayside`, to a channel named in `flows` or to its own. False if the right has lapsed. */
  emit(channel: string, draft: Draft): boolean;
  /** Sends the notice `quayside.EXTENSION.TYPE` to a member's mailbox. */
  notify(member: string, type: string, body: object): void;
}

/** Synchronous and quick. If it throws or hangs, the message is held with the reason, and the owner is told. */
export type Step<Settings> = (message: Message, context: Context<Settings>) => Verdict | undefined;

export interface Declarations {
  /** The same message, settings, state and time give the same verdict and effects. */
  deterministic: boolean;
  /** It never answers with another body. */
  leavesBodyAlone: boolean;
}

export interface SetUp extends Placement {
  /** `NAME:VERSION` of the latest or the given version. Throws, naming the field, if the owner cannot use it. */
  pin(field: string, resource: string): Promise<{ pinned: string; kind: string }>;
}

export interface Extension<Schema extends TSchema = TSchema, Settings = Static<Schema>> {
  /** Lower-case letters, digits and hyphens. */
  name: string;
  summary: string;
  /** Its steps see the messages of one `channel`, those sent to one `member`, or those of a `process` of several channels. */
  kind: 'channel' | 'member' | 'process';
  /** A JSON Schema (2020-12) of an object. */
  settings: Schema;
  declares: Declarations;
  /** What `verifyExtension` tries it with: settings, and messages beside the random ones. */
  examples?: { settings: Settings; messages?: Draft[] }[];

  /** Checks what the schema cannot, by throwing, and returns the settings to store. */
  configure?(settings: Settings, setUp: SetUp): Settings | Promise<Settings>;
  /** Whether it is of no use on an encrypted channel. True unless given. */
  readsBody?(settings: Settings): boolean;
  /** `process` only: further channels on which `admit` and `publish` run. Their owners must agree. */
  governs?(settings: Settings): string[];
  /** The channel whose extension of the same name may govern this one, though another member owns it. */
  submitsTo?(settings: Settings): string | undefined;
  /** Channels that it forwards or emits to. Its owner needs the right to write there. Cycles are refused. */
  flows?(settings: Settings): string[];
  /** `process` only: channels whose published messages are copied to its own. Its owner needs the right to read them. */
  sources?(settings: Settings): string[];

  /** Before moderation. */
  admit?(...call: Parameters<Step<Settings>>): Verdict | undefined;
  /** After moderation, just before the message is numbered. */
  publish?(...call: Parameters<Step<Settings>>): Verdict | undefined;
  /** On a copy from one of its `sources`, before any `admit`. `marks.via` says where it is from. */
  inflow?(...call: Parameters<Step<Settings>>): Verdict | undefined;
  /** After any step of the channel has rejected a message. */
  rejected?(message: Message, context: Context<Settings> & { by: string; reason: string }): void;
  /** When a key's `wakeAt` has come; or at once, for the last time, if the extension `isDisabled`. */
  wake?(key: string, context: Context<Settings> & { isDisabled: boolean }): void;
}

/** Gives the steps the type of the settings. A module's default export is one of these. */
export function defineExtension<const Schema extends TSchema>(
  extension: Extension<Schema>,
): Extension<Schema> {
  return extension;
}
