import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../../bench/chaos/random.js';
import type { ServerProcess } from '../../cli/launcher/index.js';
import {
  audit,
  type Audit,
  type Books,
  countClosedOrders,
  countOutgoing,
  drawOrders,
  openBooks,
} from './books.js';
import { type Ground, Parties } from './parties.js';

export interface Run {
  seed: number;
  transfers: number;
  /** How often each party is killed. */
  kills: number;
  /** Where each party's log goes. */
  logs: string;
  onKill: (party: string, closedOrders: number) => void;
}

const stallMs = 90_000;

/** Runs the transfers on an empty PostgreSQL. The seed says who is killed, and after how many closed orders. */
export async function runTransfers(ground: Ground, run: Run): Promise<Audit> {
  const random = new Random(run.seed, 'transfers');
  const orders = drawOrders(random, run.transfers);
  const parties = new Parties(ground, run.logs);
  const { books, processes } = parties;
  try {
    await parties.prepare();
    await openBooks(books, orders);
    await Promise.all([...processes.values()].map((process) => process.start()));

    const victims = random.shuffled(Array.from({ length: run.kills }, () => [...processes]).flat());
    const moments = victims.map(() => random.between(1, 0.8 * run.transfers)).sort((a, b) => a - b);
    for (const [index, [party, process]] of victims.entries()) {
      const closed = await untilClosed(books, moments[index] ?? 0);
      run.onKill(party, closed);
      await killAndStart(process);
    }
    await untilClosed(books, run.transfers);
    await until('the outboxes to empty', async () => -(await countOutgoing(books)), 0);
    return await audit(books, orders);
  } finally {
    await parties.stop();
  }
}

async function killAndStart(process: ServerProcess): Promise<void> {
  await process.kill();
  await process.start();
}

function untilClosed(books: Books, wanted: number): Promise<number> {
  return until(`${wanted} closed orders`, () => countClosedOrders(books), wanted);
}

async function until(what: string, measure: () => Promise<number>, wanted: number): Promise<number> {
  for (let best = -Infinity, movedAt = Date.now(); Date.now() - movedAt < stallMs;) {
    // The first query after PostgreSQL was killed may meet a dead connection.
    const reached = await measure().catch(() => best);
    if (reached >= wanted) return reached;
    if (reached > best) [best, movedAt] = [reached, Date.now()];
    await sleep(50);
  }
  throw new Error(`Nothing has moved for ${stallMs / 1000} s, while waiting for ${what}.`);
}
