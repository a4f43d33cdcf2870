import type { Socket } from 'node:net';
import { type ChannelModel, connect } from 'amqplib';
import type { Log } from '../../platform/log.js';
import { messageOf, type QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { ignore, within } from '../../sdk/protocol/waiting.js';
import { brokerFault, Line, operationMs } from './line.js';
import { gatherFrames, reusedReads } from './socket.js';
import { tlsOptionsOf } from './tls.js';

/** Unless RabbitMQ's `channel_max`, which is 2,047 by default, allows fewer. */
const channelsPerConnection = 500;
const connectMs = 3000;

interface Connection {
  model: ChannelModel;
  lines: Set<Line>;
  opening: number;
  mostLines: number;
  alarm?: QuaysideError;
  cut: AbortController;
}

/** Connections to whichever RabbitMQ node answers, made as lines are needed. */
export class ConnectionPool {
  private readonly connections = new Set<Connection>();
  private connecting: Promise<void> | undefined;
  private node: number;
  private closed = false;
  /** Why the latest attempt to connect failed. Only a change is logged. */
  private obstacle: string | undefined;
  private connectedAt = performance.now();

  constructor(
    private readonly urls: string[],
    private readonly purpose: string,
    private readonly log: Log,
  ) {
    this.node = Math.floor(Math.random() * urls.length);
  }

  /** For how long there has been no connection. Asking also starts an attempt to make one. */
  disconnectedMs(): number {
    if (this.connections.size > 0) return 0;
    this.connectionWithRoom().catch(ignore);
    return performance.now() - this.connectedAt;
  }

  /** Rejects if no node can be reached, or while a node is blocking this pool because of an alarm. */
  async open(onEnd: (fault: QuaysideError) => void = ignore): Promise<Line> {
    const connection = await this.connectionWithRoom();
    connection.opening++;
    try {
      const channel = await within(operationMs, connection.model.createConfirmChannel(), () => {
        connection.cut.abort();
        throw unavailable('RabbitMQ did not answer in time');
      });
      const line: Line = new Line(channel, (fault) => {
        connection.lines.delete(line);
        onEnd(fault);
      });
      connection.lines.add(line);
      return line;
    } catch (error) {
      throw brokerFault(error);
    } finally {
      connection.opening--;
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.connecting?.catch(ignore);
    const closing = [...this.connections].map(async ({ model, cut }) => {
      await within(1000, model.close().catch(ignore), ignore);
      cut.abort();
    });
    await Promise.all(closing);
  }

  private async connectionWithRoom(): Promise<Connection> {
    while (!this.closed) {
      for (const connection of this.connections) {
        if (connection.alarm) throw connection.alarm;
        if (connection.lines.size + connection.opening < connection.mostLines) return connection;
      }
      await (this.connecting ??= this.connectToAnyNode().finally(() => (this.connecting = undefined)));
    }
    throw unavailable('The gateway is stopping');
  }

  private async connectToAnyNode(): Promise<void> {
    let failure: unknown;
    for (let tried = 0; tried < this.urls.length && !this.closed; tried++) {
      try {
        await this.connectTo(new URL(this.urls[this.node++ % this.urls.length] ?? ''));
        this.obstacle = undefined;
        return;
      } catch (error) {
        failure = error;
      }
    }
    const cause = messageOf(failure);
    if (cause !== this.obstacle && !this.closed) this.log.warn('Cannot connect to RabbitMQ', { cause });
    this.obstacle = cause;
    throw unavailable('RabbitMQ cannot be reached', failure);
  }

  private async connectTo(url: URL): Promise<void> {
    // A frozen gateway keeps its queues until RabbitMQ has missed two heartbeats.
    if (!url.searchParams.has('heartbeat')) url.searchParams.set('heartbeat', '2');
    const cut = new AbortController();
    const clientProperties = { connection_name: `quayside ${this.purpose}` };
    const options = {
      noDelay: true,
      timeout: connectMs,
      signal: cut.signal,
      clientProperties,
      ...reusedReads(),
      ...(await tlsOptionsOf(url)),
    };
    const model = await connect(url.href, options);
    const { channelMax, stream } = model.connection as unknown as { channelMax: number; stream: Socket };
    gatherFrames(stream);
    // A channel keeps its number until RabbitMQ has confirmed its closing, so half are left spare.
    const mostLines = Math.min(channelsPerConnection, Math.ceil(channelMax / 2));
    const connection: Connection = { model, lines: new Set(), opening: 0, mostLines, cut };
    model.on('error', ignore);
    model.on('close', (error) => {
      this.connections.delete(connection);
      this.connectedAt = performance.now();
      cut.abort();
      if (!this.closed)
        this.log.warn('Lost a RabbitMQ connection', { node: url.host, cause: error?.message });
    });
    model.on('blocked', (reason) => {
      const alarm = unavailable(`RabbitMQ takes no messages while it is ${reason}`);
      connection.alarm = alarm;
      this.log.warn(alarm.message);
      for (const line of connection.lines) line.end(alarm);
    });
    model.on('unblocked', () => (connection.alarm = undefined));
    this.connections.add(connection);
  }
}
