import type { createConnection, Socket, TcpNetConnectOpts } from 'node:net';
import type { SecureContextOptions } from 'node:tls';
import { WebSocket } from 'ws';
import type { Contents } from './batch.js';
import { type Problem, QuaysideError, unavailable } from './errors.js';
import { FrameReads } from './frame-reads.js';
import { gatherWrites } from './gathered-writes.js';
import { limits } from './limits.js';
import { decodeParcel, encodeParcel } from './parcel.js';
import { spareBuffers } from './spare-buffers.js';
import { ignore } from './waiting.js';

/** Arguments or a result, with the messages that go with them. */
export interface Payload<Value = unknown, Carried extends Contents = Contents> {
  value: Value;
  batches?: Carried[];
}

export type Responder = (operation: string, payload: Payload) => Promise<Payload>;

interface Frame {
  call: number;
  /** Present in a call, absent in its answer. */
  operation?: string;
  value?: unknown;
  problem?: Problem;
}

interface Caller {
  resolve(payload: Payload): void;
  reject(error: Error): void;
}

const pulseMs = 1000;
const largestAnswer = 2 * limits.frameBytes;

/** Calls and answers over one WebSocket, a parcel for each. Every call is answered, or fails when the link ends. */
export class Link {
  /** Resolves, with the reason, once the link has ended. */
  readonly ended: Promise<QuaysideError>;
  private readonly callers = new Map<number, Caller>();
  private lastCall = 0;

  /** Either side hangs up when the other falls silent; the one that answers calls is the more patient. */
  constructor(
    private readonly socket: WebSocket,
    private readonly transport: Socket,
    private readonly respond?: Responder,
  ) {
    const pulse = this.watchPulse(transport, respond ? 7 : 4);
    socket.setMaxListeners(0);
    socket.on('error', ignore);
    socket.on('message', (data: Buffer) => this.accept(data));
    this.ended = new Promise((resolve) => {
      socket.once('close', (_code, reason) => {
        clearInterval(pulse);
        const error = unavailable(`The connection to the gateway ended: ${reason.toString() || 'it broke'}`);
        for (const caller of this.callers.values()) caller.reject(error);
        this.callers.clear();
        resolve(error);
      });
    });
  }

  static open(url: URL, token: string, tls?: SecureContextOptions): Promise<Link> {
    const reads = new FrameReads(largestAnswer);
    const socket = new WebSocket(url, {
      createConnection: ((options: TcpNetConnectOpts) =>
        reads.connect(url, options, tls)) as typeof createConnection,
      headers: { authorization: `Bearer ${token}` },
      handshakeTimeout: 3000,
      maxPayload: largestAnswer,
      perMessageDeflate: false,
      // ws hangs up once 60 of its own pongs wait behind a large parcel; `watchPulse` sends them instead.
      autoPong: false,
    });
    return new Promise((resolve, reject) => {
      socket.on('error', (error) =>
        reject(unavailable(`Cannot reach ${url.origin}: ${error.message}`, error)),
      );
      socket.once('unexpected-response', (_request, { statusCode = 0 }) => {
        const detail = `${url.origin} refused the connection with status ${statusCode}`;
        reject(new QuaysideError(statusCode === 401 ? 'unauthenticated' : 'unavailable', detail));
        socket.terminate();
      });
      socket.once('upgrade', ({ socket: transport }) => {
        socket.once('open', () => {
          reads.isAligned = transport.readableLength === 0;
          resolve(new Link(socket, transport));
        });
      });
    });
  }

  get isOpen(): boolean {
    return this.socket.readyState === WebSocket.OPEN;
  }

  /** Unlike a callback on `ended`, this one can be taken back, with the function that is returned. */
  onEnd(listener: () => void): () => void {
    this.socket.once('close', listener);
    return () => this.socket.off('close', listener);
  }

  call(operation: string, { value, batches }: Payload): Promise<Payload> {
    if (!this.isOpen) return Promise.reject(unavailable('The connection to the gateway has ended'));
    return new Promise((resolve, reject) => {
      const call = ++this.lastCall;
      this.callers.set(call, { resolve, reject });
      this.write({ call, operation, value }, batches);
    });
  }

  close(reason: string, code = 1000): void {
    this.socket.close(code, reason);
    setTimeout(() => this.socket.terminate(), 1000).unref();
  }

  private accept(bytes: Buffer): void {
    if (!this.isOpen) return;
    try {
      const { label: frame, batches } = decodeParcel<Frame, Contents>(bytes);
      const payload = { value: frame.value, batches };
      if (frame.operation === undefined) this.settle(frame, payload);
      else this.answer(frame.call, frame.operation, payload);
    } catch (error) {
      this.close(error instanceof QuaysideError ? error.message : 'The frame is not a call', 1007);
    }
  }

  private settle({ call, problem }: Frame, payload: Payload): void {
    const caller = this.callers.get(call);
    this.callers.delete(call);
    if (problem) caller?.reject(QuaysideError.from(problem));
    else caller?.resolve(payload);
  }

  private answer(call: number, operation: string, payload: Payload): void {
    if (!Number.isSafeInteger(call)) throw new TypeError('A call needs a number');
    this.respond?.(operation, payload).then(
      ({ value, batches }) => this.write({ call, value }, batches),
      (error: unknown) => {
        const known = error instanceof QuaysideError ? error : unavailable('The gateway could not answer');
        this.write({ call, problem: known.toProblem() });
      },
    );
  }

  private write(frame: Frame, batches?: Contents[]): void {
    // A caller that asks and never reads must not fill this side's memory.
    if (this.respond && this.socket.bufferedAmount > 4 * limits.frameBytes) this.socket.terminate();
    if (!this.isOpen) return;
    const bytes = encodeParcel(frame, batches, spareBuffers.borrow);
    gatherWrites(this.transport);
    this.socket.send(bytes, (error) => error ?? spareBuffers.giveBack(bytes));
  }

  /** Counts silent ticks rather than time, so that a pause of this process is not blamed on the other side. */
  private watchPulse(transport: Socket, patience: number): NodeJS.Timeout {
    let heard = 0;
    let said = 0;
    let silentTicks = 0;
    return setInterval(() => {
      silentTicks = transport.bytesRead === heard ? silentTicks + 1 : 0;
      heard = transport.bytesRead;
      if (silentTicks >= patience) this.socket.terminate();
      // A ping may be stuck behind a large parcel on a slow line, so the caller does not wait to be asked.
      if (this.isOpen && this.respond) this.socket.ping();
      else if (this.isOpen && transport.bytesWritten === said) this.socket.pong();
      said = transport.bytesWritten;
    }, pulseMs);
  }
}
