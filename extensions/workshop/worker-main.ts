// The program of a workshop's process.
import { serialize } from 'node:v8';
import { messageOf } from '../../sdk/protocol/errors.js';
import type { JobResult, Task } from '../task.js';
import { turnMs } from './limits.js';
import type { Order, Preparation, Report } from './orders.js';

type Prepared = ((input: unknown) => unknown) & Partial<Disposable>;

const longestReason = 2000;
const tasks = new Map<string, Prepared>();
const send = process.send?.bind(process);
let isDamaged = false;

async function prepare({ key, module, setup, resource, evict }: Preparation): Promise<void> {
  if (evict !== undefined) {
    const evicted = tasks.get(evict);
    tasks.delete(evict);
    evicted?.[Symbol.dispose]?.();
  }
  const { default: task } = (await import(module)) as { default?: Task<unknown, unknown, unknown> };
  if (typeof task !== 'function') throw new Error('the default export of its module is not a function');
  tasks.set(key, await task(setup, resource));
}

async function attempt(work: () => unknown): Promise<JobResult<unknown>> {
  try {
    return { finding: await work() };
  } catch (error) {
    isDamaged ||= error instanceof Error && error.name === 'RuntimeError';
    return { failure: messageOf(error).slice(0, longestReason) };
  }
}

async function takeTurn(key: string, inputs: unknown[]): Promise<JobResult<unknown>[]> {
  const perform = tasks.get(key) as Prepared;
  const endsAt = performance.now() + turnMs;
  const results: JobResult<unknown>[] = [];
  for (const input of inputs) {
    results.push(await attempt(() => perform(input)));
    if (isDamaged || performance.now() > endsAt) break;
  }
  return results;
}

function transferable(result: JobResult<unknown>): JobResult<unknown> {
  try {
    serialize(result);
    return result;
  } catch (error) {
    return { failure: `The task's finding cannot be passed on: ${messageOf(error).slice(0, longestReason)}` };
  }
}

async function obey(order: Order): Promise<void> {
  const startedAt = performance.now();
  const results =
    'inputs' in order ? await takeTurn(order.key, order.inputs) : [await attempt(() => prepare(order))];
  const elapsedMs = performance.now() - startedAt;
  const report: Report = { results, elapsedMs, residentBytes: process.memoryUsage.rss(), isDamaged };
  try {
    send?.(report);
  } catch {
    send?.({ ...report, results: results.map(transferable) });
  }
}

// Ctrl-C and service managers signal the whole group, while the gateway still needs its workers to drain.
process.on('SIGINT', () => undefined);
process.on('SIGTERM', () => undefined);
process.on('disconnect', () => process.exit());
process.on('message', (order: Order) => void obey(order));
