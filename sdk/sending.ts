import { deferErrors, upload } from './attachments.js';
import type { Connection } from './connection.js';
import { headerFor, type SendOptions } from './outgoing.js';
import { Producer } from './producer.js';
import type { Sent } from './protocol/api/messages.js';
import { encodeBody } from './protocol/body.js';
import { QuaysideError } from './protocol/errors.js';
import { checkAttachmentCount, checkField, type Header } from './protocol/header.js';
import { Bell, ignore, unlessAborted } from './protocol/waiting.js';
import type { Session } from './session.js';

/** What an unanswered send costs in memory beside its body, roughly. */
const overheadBytes = 256;

interface Route {
  producer: Producer;
  header?: Header;
  /** Set while a send waits for its uploads; later ones line up behind it. */
  line?: Promise<unknown>;
}

/** All of a connection's sends: in order for each channel, and within one bound on memory. */
export class Sending {
  private readonly routes = new Map<string, Route>();
  private readonly answered = new Bell();
  private bufferedBytes = 0;

  constructor(
    private readonly connection: Connection,
    private readonly session: Session,
    private readonly bounds: { timeoutMs: number; maxBufferedBytes: number },
  ) {
    connection.ended.addEventListener('abort', () => {
      for (const { producer } of this.routes.values()) producer.abandon(connection.ended.reason as Error);
    });
  }

  send(channel: string, body: unknown, options: SendOptions): Promise<Sent> {
    const sent = new Promise<Sent>((resolve, reject) => {
      options.attachments?.forEach(deferErrors);
      if (this.connection.ended.aborted) throw this.connection.ended.reason as Error;
      options.signal?.throwIfAborted();
      const route = this.routes.get(channel) ?? this.addRoute(channel);
      const { content, size, contentType } = encodeBody(body);
      const header = (route.header = headerFor(options, contentType, route.header));
      if (options.attachments) checkAttachmentCount(options.attachments.length);
      this.reserve(size);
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
    return unlessAborted(sent, options.signal);
  }

  /** Resolves once every send so far has its answer. */
  async drain(): Promise<void> {
    while (this.bufferedBytes > 0) await this.answered.next();
  }

  private addRoute(channel: string): Route {
    checkField('channel', channel);
    const release = (count: number, bytes: number): void => this.release(count, bytes);
    const route = { producer: new Producer(this.connection, channel, this.bounds.timeoutMs, release) };
    this.routes.set(channel, route);
    return route;
  }

  private lineUp(
    route: Route,
    header: Header,
    { attachments = [], signal }: SendOptions,
    add: (header: Header) => void,
  ): Promise<void> {
    const added = Promise.resolve(route.line).then(async () => {
      const uploaded = await Promise.all(attachments.map((source) => upload(this.session, source, signal)));
      signal?.throwIfAborted();
      this.connection.ended.throwIfAborted();
      add(uploaded.length > 0 ? { ...header, attachments: uploaded } : header);
    });
    const line = (route.line = added.catch(ignore));
    void line.then(() => route.line === line && (route.line = undefined));
    return added;
  }

  private reserve(size: number): void {
    if (this.bufferedBytes > 0 && this.bufferedBytes + size > this.bounds.maxBufferedBytes) {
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
