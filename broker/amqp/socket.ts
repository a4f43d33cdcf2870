import type { OnReadOpts, Socket } from 'node:net';
import { gatherWrites } from '../../sdk/protocol/gathered-writes.js';
import { MiB } from '../../sdk/protocol/limits.js';

/**
 * Socket options under which amqplib gets its input in large pieces, through one buffer that is used again.
 * It copies what it reads, so Node's own 64 KiB buffer for every read would be pure garbage.
 */
export function reusedReads(): { onread: OnReadOpts; highWaterMark: number } {
  let buffer = Buffer.allocUnsafeSlow(MiB);
  return {
    highWaterMark: 2 * MiB,
    onread: {
      buffer: () => buffer,
      callback(this: Socket, length: number): boolean {
        this.push(buffer.subarray(0, length));
        this.emit('readable');
        // Whatever amqplib has not taken yet must not be overwritten.
        if (this.readableLength > 0) buffer = Buffer.allocUnsafeSlow(MiB);
        return true;
      },
    },
  };
}

/** amqplib writes each frame by itself. */
export function gatherFrames(socket: Socket): void {
  const write = socket.write.bind(socket);
  socket.write = (frame: Buffer): boolean => {
    gatherWrites(socket);
    return write(frame);
  };
}
