import { deferErrors, upload } from './attachments.js';
import type { Connection } from './connection.js';
import { headerFor, type Outgoing, type SendOptions } from './outgoing.js';
import { Producer } from './producer.js';
import type { ChannelKeys } from './protocol/api/keys.js';
import type { Sent } from './protocol/api/messages.js';
import { encodeBody } from './protocol/body.js';
import { hasCode, type Problem, QuaysideError } from './protocol/errors.js';
import { checkAttachmentCount, checkField, type Header } from './protocol/header.js';
import { Bell, ignore, unlessAborted } from './protocol/waiting.js';
import { jsonOf, path } from './rest.js';
import { traceFor, traceSend } from './tracing.js';
import { WrappingLine } from './wrapping-line.js';
import { type Identity, type Wrapped, Wrapping } from './wrapping.js';

/** What an unanswered send costs in memory beside its body, roughly. */
const overheadBytes = 256;

interface Route {
  producer: Producer;
  header?: Header;
  /** Set while a send waits for its uploads; later ones line up behind it. */
  line?: Promise<unknown>;
  /** Once this is set, all sends go through it. */
  wrappingLine?: WrappingLine;
  /** Set once the channel has refused plaintext. */
  refusal?: QuaysideError;
  /** The latest send that was put in line. */
  latest?: Promise<unknown>;
}

export interface SendingSettings {
  timeoutMs: number;
  maxBufferedBytes: number;
  encrypt: boolean;
}

/** All of a connection's sends: in order for each channel, and within one bound on memory. */
export class Sending {
  private readonly routes = new Map<string, Route>();
  private readonly answered = new Bell();
  private bufferedBytes = 0;

  constructor(
    private readonly connection: Connection,
    private readonly identity: Identity,
    private readonly settings: SendingSettings,
  ) {
    connection.ended.addEventListener('abort', () => {
      for (const { producer } of this.routes.values()) producer.abandon(connection.ended.reason as Error);
    });
  }

  send(channel: string, body: unknown, options: Outgoing): Promise<Sent> {
    const parent = traceFor(options);
    if (!parent) return this.enqueue(channel, body, options);
    return traceSend(channel, parent, options.correlationId, (fields) =>
      this.enqueue(channel, body, { ...options, ...fields }),
    );
  }

  /** Resolves once the sends to a channel so far have their answers, whatever is sent meanwhile. */
  async awaitEarlier(channel: string): Promise<void> {
    await this.routes.get(channel)?.latest?.catch(ignore);
  }

  /** Resolves once every send so far has its answer. */
  async drain(): Promise<void> {
    while (this.bufferedBytes > 0) await this.answered.next();
  }

  /** Whether every message is signed or encrypted where the channel asks for it, and so may be sent more than one way. */
  get wraps(): boolean {
    return this.settings.encrypt || this.identity.keyring.size > 0;
  }

  /** Asks whether a channel refuses plaintext. One that the member cannot send to does not. */
  async isEncrypted(channel: string, signal: AbortSignal): Promise<boolean> {
    const call = { method: 'GET', path: path`/v1/channels/${channel}/keys`, signal } as const;
    try {
      return (await jsonOf<ChannelKeys>(this.identity.session.fetch(call, 0))).encrypted;
    } catch (error) {
      if (hasCode(error, 'forbidden') || hasCode(error, 'not_found') || hasCode(error, 'invalid_request'))
        return false;
      throw error;
    }
  }

  /** Sends on the same connection, for a caller that bounds its own memory and so is never refused as `buffer_full`. */
  unbounded(timeoutMs: number): Sending {
    return new Sending(this.connection, this.identity, {
      ...this.settings,
      timeoutMs,
      maxBufferedBytes: Infinity,
    });
  }

  /** For a caller that stores a stream's name and numbers, so that its resends are known as such after a restart. */
  resume(channel: string, name: string): Producer {
    const producer = new Producer(this.connection, channel, this.settings.timeoutMs, ignore, ignore);
    producer.resume(name);
    return producer;
  }

  private enqueue(channel: string, body: unknown, options: Outgoing): Promise<Sent> {
    let taken: Route | undefined;
    const sent = new Promise<Sent>((resolve, reject) => {
      options.attachments?.forEach(deferErrors);
      if (this.connection.ended.aborted) throw this.connection.ended.reason as Error;
      options.signal?.throwIfAborted();
      const route = this.routes.get(channel) ?? this.addRoute(channel);
      const { content, size, contentType } = encodeBody(body);
      const header = (route.header = headerFor(options, contentType, route.header));
      if (options.attachments) checkAttachmentCount(options.attachments.length);
      this.reserve(size);
      taken = route;
      const encrypt = options.encrypt ?? this.settings.encrypt;
      if (encrypt || options.sign || route.wrappingLine || this.identity.keyring.size > 0) {
        const { sign, signal, attachments } = options;
        const plain = { header, body: Buffer.from(content) };
        const wrapping = new Wrapping(this.identity, plain, {
          encrypt,
          sign,
          signal,
          attachments: attachments?.slice(),
        });
        this.wrappingLineOf(channel, route)
          .send(wrapping)
          .then(resolve, reject)
          .finally(() => this.release(1, size))
          .catch(ignore);
        return;
      }
      if (!route.line && !options.attachments?.length) {
        route.producer.add(header, content, size, { resolve, reject });
        return;
      }
      const copy = Buffer.from(content);
      this.lineUp(route, header, options, (complete) =>
        route.producer.add(complete, copy, size, { resolve, reject }),
      )
        .catch((error: unknown) => {
          this.release(1, size);
          throw error;
        })
        .catch(reject);
    });
    if (taken) taken.latest = sent;
    return unlessAborted(sent, options.signal);
  }

  private addRoute(channel: string): Route {
    checkField('channel', channel);
    const release = (count: number, bytes: number): void => this.release(count, bytes);
    const heed = (problem: Problem): void => {
      if (problem.rejectedBy === 'encryption' && !route.wrappingLine)
        this.stopPlaintext(channel, route, problem);
    };
    const route: Route = {
      producer: new Producer(this.connection, channel, this.settings.timeoutMs, release, heed),
    };
    this.routes.set(channel, route);
    return route;
  }

  /** A connection without keys does not ask before it sends, so this is how it learns. */
  private stopPlaintext(channel: string, route: Route, problem: Problem): void {
    route.refusal = QuaysideError.from({ ...problem, id: undefined });
    route.producer.withhold(route.refusal);
    this.wrappingLineOf(channel, route);
  }

  private wrappingLineOf(channel: string, route: Route): WrappingLine {
    const { ended } = this.connection;
    const submit = ({ header, body }: Wrapped): Promise<Sent> =>
      new Promise((resolve, reject) => {
        ended.throwIfAborted();
        this.bufferedBytes += body.length + overheadBytes;
        route.producer.add(header, body, body.length, { resolve, reject });
      });
    return (route.wrappingLine ??= new WrappingLine(this.identity, channel, submit, ended, route.line));
  }

  private lineUp(
    route: Route,
    header: Header,
    { attachments = [], signal }: SendOptions,
    add: (header: Header) => void,
  ): Promise<void> {
    const checkStillWanted = (): void => {
      signal?.throwIfAborted();
      this.connection.ended.throwIfAborted();
      if (route.refusal) throw route.refusal;
    };
    const added = Promise.resolve(route.line).then(async () => {
      checkStillWanted();
      const { session } = this.identity;
      const uploaded = await Promise.all(attachments.map((source) => upload(session, source, signal)));
      checkStillWanted();
      add(uploaded.length > 0 ? { ...header, attachments: uploaded } : header);
    });
    const line = (route.line = added.catch(ignore));
    void line.then(() => route.line === line && (route.line = undefined));
    return added;
  }

  private reserve(size: number): void {
    if (this.bufferedBytes > 0 && this.bufferedBytes + size > this.settings.maxBufferedBytes) {
      throw new QuaysideError(
        'buffer_full',
        `${this.bufferedBytes} bytes of sends have no answer yet; await some of them first`,
      );
    }
    this.bufferedBytes += size + overheadBytes;
  }

  private release(count: number, bytes: number): void {
    this.bufferedBytes -= bytes + count * overheadBytes;
    this.answered.ring();
  }
}
