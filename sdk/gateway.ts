import { Administration } from './administration/index.js';
import { DeadLetters } from './administration/dead-letters.js';
import { Held } from './administration/held.js';
import { Keys } from './administration/keys.js';
import { History } from './administration/history.js';
import { Router } from './administration/router.js';
import { Attachments } from './attachments.js';
import { Connection } from './connection.js';
import { Keyring, type KeySource } from './keyring.js';
import type { Message } from './message.js';
import { Opener } from './opener.js';
import { channelOf, type SendOptions, type Target } from './outgoing.js';
import type { Member } from './protocol/api/members.js';
import type { Sent, Tracking } from './protocol/api/messages.js';
import type { QuaysideError } from './protocol/errors.js';
import { MiB } from './protocol/limits.js';
import { mailboxName } from './protocol/text.js';
import { ignore, unlessAborted, within } from './protocol/waiting.js';
import type { Handler, Receiver } from './receiver.js';
import { type ReceiveOptions, Receiving } from './receiving.js';
import type { ReceptionOptions } from './reception.js';
import { type AskOptions, type Gathered, type Reply, Requesting, type RequestOptions } from './requesting.js';
import { type CallOptions, jsonOf, path, Rest, type TlsOptions } from './rest.js';
import { Sending, type SendingSettings } from './sending.js';
import { type Answerable, type ReplyOptions, type ServeOptions, Serving } from './serving.js';
import { type Credentials, type PasswordOptions, Session } from './session.js';
import { Transactions } from './transactions/index.js';
import type { Identity } from './wrapping.js';

export type ConnectOptions = Credentials &
  CallOptions & {
    /** A gateway's address, or several to fail over between. */
    url: string | string[];
    /** A private authority to trust; and a client certificate, which serves as the login if no other is given. */
    tls?: TlsOptions;
    /** How long sends and calls wait out an outage before they fail. 60,000 unless given. */
    timeoutMs?: number;
    /** How much may be sent and not yet answered; beyond it, `send` fails as `buffer_full`. 256 MiB unless given. */
    maxBufferedBytes?: number;
    /** The member's private keys, to sign and decrypt with. Their public halves must be registered: see `keys.register`. */
    keys?: KeySource;
    /** The default for each send's `encrypt`. */
    encrypt?: boolean;
  };

const noOptions = {};

/** Logs in and connects; fails at once if no gateway answers. From then on, it reconnects and logs in again by itself. */
export async function connect({
  url,
  tls,
  signal,
  timeoutMs = 60_000,
  maxBufferedBytes = 256 * MiB,
  keys,
  encrypt = false,
  ...credentials
}: ConnectOptions): Promise<Gateway> {
  const session = new Session(new Rest(url, tls), credentials, timeoutMs);
  const opening = (async () => {
    const keyring = await Keyring.from(keys);
    const whoAmI = { method: 'GET', path: '/v1/sessions/current', signal } as const;
    const { name, actingMember = name } = await jsonOf<Member & { actingMember?: string }>(
      session.fetch(whoAmI, 0),
    );
    const identity = { member: name, actingMember, session, keyring };
    return new Gateway(identity, await Connection.open(session), { timeoutMs, maxBufferedBytes, encrypt });
  })();
  return unlessAborted(opening, signal).catch((error: unknown) => {
    opening.then((gateway) => gateway.close(), ignore).catch(ignore);
    throw error;
  });
}

/** One member's connection to Quayside. */
export class Gateway extends Administration {
  readonly member: string;
  readonly keys: Keys;
  readonly held: Held;
  readonly deadLetters: DeadLetters;
  readonly history: History;
  readonly router: Router;
  readonly attachments: Attachments;
  readonly transactions: Transactions;
  /** Resolves once the connection has ended: with the error, if that was because the member could not log in again. */
  readonly closed: Promise<QuaysideError | undefined>;
  /** @internal For the outbox's relay. */
  readonly sending: Sending;
  private readonly session: Session;
  private readonly receiving: Receiving;
  private readonly requesting: Requesting;
  private readonly serving: Serving;
  private closing: Promise<void> | undefined;

  constructor(
    identity: Identity,
    private readonly connection: Connection,
    settings: SendingSettings,
  ) {
    super(identity.session);
    const session = (this.session = identity.session);
    this.member = identity.member;
    this.keys = new Keys(session, identity.actingMember, identity.keyring);
    this.attachments = new Attachments(session);
    const opener = new Opener(identity, this.keys, this.attachments);
    this.held = new Held(session, opener);
    this.deadLetters = new DeadLetters(session, opener);
    this.history = new History(session, opener);
    this.router = new Router(session, opener, this);
    this.sending = new Sending(connection, identity, settings);
    this.receiving = new Receiving(connection, opener);
    this.requesting = new Requesting(connection, this.sending, opener, mailboxName(this.member));
    this.serving = new Serving(connection, this.sending, this.receiving);
    this.transactions = new Transactions({ identity, connection, sending: this.sending, settings });
    this.closed = new Promise((resolve) => {
      connection.ended.addEventListener('abort', () =>
        resolve(this.closing ? undefined : (connection.ended.reason as QuaysideError)),
      );
    });
  }

  /** The member's own mailbox, to receive direct messages and notices from. */
  get mailbox(): Target {
    return { member: this.member };
  }

  /**
   * Sends a string, bytes or a JSON value. Once this resolves, the message is never lost. Sends to one target keep
   * the order of the calls, awaited or not. Aborting stops the waiting; the message may still be published.
   */
  send(target: Target, body: unknown, options: SendOptions = noOptions): Promise<Sent> {
    return this.sending.send(channelOf(target), body, options);
  }

  /** Hands messages to a handler, in order. If another instance of the member is receiving, this one stands by. */
  receive(target: Target, handler: Handler, options: ReceiveOptions = {}): Promise<Receiver> {
    return this.receiving.receive(channelOf(target), handler, options);
  }

  /**
   * The same as a loop, which ends when the signal aborts or the connection is closed. A message is acknowledged when
   * the loop asks for the next; before leaving the loop, call `acknowledge()` or the last one comes again.
   */
  messages(target: Target, options: CallOptions & ReceptionOptions = {}): AsyncGenerator<Message, void> {
    return this.receiving.messages(channelOf(target), options);
  }

  /**
   * Sends a request and waits for its first reply. Throws `no_provider` at once if nobody is receiving,
   * `provider_error` with what a provider threw, and `timeout`, after which no provider gets the request.
   */
  request(target: Target, body: unknown, options: RequestOptions = noOptions): Promise<Reply> {
    return this.requesting.request(channelOf(target), body, options);
  }

  /** Asks all readers, and waits until each has answered or the time is up. */
  gather(target: Target, body: unknown, options: RequestOptions = noOptions): Promise<Gathered> {
    return this.requesting.gather(channelOf(target), body, options, (id) => this.track(id));
  }

  /** Sends a request without waiting. Its replies come to the mailbox, at any later time, with this `correlationId`. */
  ask(
    target: Target,
    body: unknown,
    options: AskOptions = noOptions,
  ): Promise<Sent & { correlationId: string }> {
    return this.requesting.ask(channelOf(target), body, options);
  }

  /** Answers each request with what the handler returns or throws, and then acknowledges it. */
  serve(target: Target, handler: Handler, options: ServeOptions = {}): Promise<Receiver> {
    return this.serving.serve(channelOf(target), handler, options);
  }

  /** Answers a request that the member has received, once but for interim replies; or a reply, any number of times. */
  reply(message: Answerable, body: unknown, options: ReplyOptions = noOptions): Promise<Sent> {
    return this.serving.reply(message, body, options);
  }

  /** Where a message is, for each recipient. `waitSeconds` waits for the verdict on one that is queued or held. */
  track(id: string, { waitSeconds, signal }: CallOptions & { waitSeconds?: number } = {}): Promise<Tracking> {
    return this.session.call('GET', path`/v1/messages/${id}`, {
      query: { waitSeconds },
      isSlow: Boolean(waitSeconds),
      signal,
    });
  }

  /** Withdraws a message from everyone who has not had it. The answer shows who has. */
  withdraw(id: string, reason?: string, { signal }: CallOptions = {}): Promise<Tracking> {
    return this.session.call('POST', path`/v1/messages/${id}/withdraw`, { json: { reason }, signal });
  }

  /** Ends the member's sessions and credentials. This connection goes on with the new password. */
  changePassword(currentPassword: string, password: string, options: PasswordOptions = {}): Promise<void> {
    return this.session.changePassword(this.member, currentPassword, password, options);
  }

  /** Like `close`, but it also ends a session whose token was given, and fails if the gateway could not be told. */
  logOut({ signal }: CallOptions = {}): Promise<void> {
    return (this.closing ??= this.drain(30_000).then(() => this.session.end('log out', signal)));
  }

  /** Lets running handlers finish, and sends and requests get their answers, for up to `timeoutMs`; then disconnects and logs out. */
  close({ timeoutMs = 30_000 }: { timeoutMs?: number } = {}): Promise<void> {
    this.closing ??= this.drain(timeoutMs).then(() => this.session.end('keep', AbortSignal.timeout(4000)));
    return this.closing.catch(ignore);
  }

  private async drain(timeoutMs: number): Promise<void> {
    await within(
      timeoutMs,
      this.receiving
        .drain()
        .then(() => Promise.all([this.sending.drain(), this.requesting.drain(), this.transactions.drain()])),
      ignore,
    );
    await this.connection.close();
  }
}
