import type { Socket } from 'node:net';

/** Has all that is written to a socket before the next tick leave in one system call. */
export function gatherWrites(socket: Socket): void {
  if (socket.writableCorked > 0) return;
  socket.cork();
  process.nextTick(() => socket.uncork());
}
