// Ends a gateway's workers when it dies. A worker that is caught in a loop would not notice by itself.
import { createInterface } from 'node:readline';

let workers: number[] = [];

process.on('SIGINT', () => undefined);
process.on('SIGTERM', () => undefined);

for await (const line of createInterface(process.stdin)) workers = JSON.parse(line) as number[];

for (const worker of workers) {
  try {
    process.kill(worker, 'SIGKILL');
  } catch {
    // It was idle, and has ended already.
  }
}
