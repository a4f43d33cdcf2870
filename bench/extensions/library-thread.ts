// The program of a thread in which one library works alone, with nothing sent anywhere.
import { parentPort, workerData } from 'node:worker_threads';
import { type Contender, measure, type Workload } from '../workload.js';
import * as libraries from './libraries.js';

export type Order = { workload: Workload } | { bodies: Uint8Array[] };

const { name, parameters } = workerData as { name: keyof typeof libraries; parameters: [string, string] };
const work = await libraries[name](...parameters);

const alone: Contender = {
  name,
  open({ onMessage }) {
    let previous: Promise<unknown> = Promise.resolve();
    const send = (body: Buffer): Promise<unknown> =>
      (previous = Promise.all([work(body), previous]).then(([result]) => onMessage(0, result)));
    return Promise.resolve({ send, close: () => Promise.resolve() });
  },
};

async function obey(order: Order): Promise<unknown> {
  if ('bodies' in order) return Promise.all(order.bodies.map(async (body) => work(Buffer.from(body))));
  const specimens = order.workload.specimens?.map(({ body, expected }) => ({
    body: Buffer.from(body),
    expected: Buffer.from(expected),
  }));
  return measure(alone, { ...order.workload, specimens });
}

parentPort?.on(
  'message',
  (order: Order) => void obey(order).then((answer) => parentPort?.postMessage(answer)),
);
