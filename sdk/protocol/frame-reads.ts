import { connect, isIP, type OnReadOpts, type Socket, type TcpNetConnectOpts } from 'node:net';
import { connect as connectSecurely, type SecureContextOptions } from 'node:tls';
import { KiB } from './limits.js';

/** Shared by all sockets, since what is read into it is copied at once. */
const scratch = Buffer.allocUnsafeSlow(16 * KiB);

/**
 * Reads each large WebSocket frame straight into a buffer of its size. Left alone, Node allocates a buffer for
 * every 64 KiB and ws joins them in another, and collecting those is a third of a receiver's work.
 * This only decides where the stream is cut into chunks; ws still does all the parsing.
 */
export class FrameReads {
  /** To be set once the handshake is over, if the next byte starts a frame. */
  isAligned = false;
  private frame: Buffer | undefined;
  private filled = 0;
  /** The start of a frame whose length is not known yet. */
  private stub = Buffer.alloc(0);

  constructor(private readonly largestFrame: number) {}

  connect(url: URL, { host = '', port, timeout }: TcpNetConnectOpts, tls?: SecureContextOptions): Socket {
    const onread: OnReadOpts = {
      buffer: () => this.frame?.subarray(this.filled) ?? scratch,
      callback: (length) => {
        const chunk = this.frame ? this.fill(this.frame, length) : this.cut(scratch.subarray(0, length));
        if (chunk?.length) socket.push(chunk);
        return true;
      },
    };
    const options = { host, port, timeout, onread };
    const isSecure = /^(https|wss):/.test(url.protocol);
    const socket = isSecure
      ? connectSecurely({ ...tls, ...options, servername: isIP(host) ? '' : host })
      : connect(options);
    return socket;
  }

  private fill(frame: Buffer, length: number): Buffer | undefined {
    this.filled += length;
    if (this.filled < frame.length) return undefined;
    this.frame = undefined;
    return frame;
  }

  /** Returns the whole frames that have come, and keeps the start of the next. */
  private cut(read: Buffer): Buffer {
    const bytes = Buffer.concat([this.stub, read]);
    let start = 0;
    let length = frameLength(bytes, start);
    while (start + length <= bytes.length) length = frameLength(bytes, (start += length));
    const isKnown = Number.isFinite(length);
    if (isKnown && length > this.largestFrame) this.isAligned = false;
    this.stub = bytes.subarray(this.isAligned && !isKnown ? start : bytes.length);
    if (!this.isAligned) return bytes;
    if (isKnown) {
      this.frame = Buffer.allocUnsafe(length);
      this.filled = bytes.copy(this.frame, 0, start);
    }
    return bytes.subarray(0, start);
  }
}

/** Of an unmasked frame, header included (RFC 6455, 5.2). Infinite if the header has not all come. */
function frameLength(bytes: Buffer, start: number): number {
  const short = (bytes[start + 1] ?? 0) & 0x7f;
  const header = short < 126 ? 2 : short === 126 ? 4 : 10;
  if (start + header > bytes.length) return Infinity;
  if (header === 2) return header + short;
  return header + (header === 4 ? bytes.readUInt16BE(start + 2) : Number(bytes.readBigUInt64BE(start + 2)));
}
