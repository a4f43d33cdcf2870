import { spawnSync } from 'node:child_process';
import dgram from 'node:dgram';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { connect } from 'node:net';
import { getPriority } from 'node:os';
import { Worker } from 'node:worker_threads';

const hoard = [];
const disposed = [];
let preparations = 0;

const actions = {
  echo: (value) => value,
  isBuffer: (value) => Buffer.isBuffer(value),
  facts: () => ({
    pid: process.pid,
    env: { ...process.env },
    priority: getPriority(),
    preparations,
    disposed,
  }),
  throw: () => Promise.reject(new Error('the form is torn')),
  exit: () => process.exit(3),
  uncloneable: () => () => 1,
  never: () => new Promise(() => {}),
  work(ms) {
    for (const end = Date.now() + ms; Date.now() < end;);
    return process.pid;
  },
  hang(pidFile) {
    if (pidFile) writeFileSync(pidFile, String(process.pid));
    for (;;);
  },
  waitFor(file) {
    while (!existsSync(file)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    return 'released';
  },
  heap() {
    for (;;) hoard.push(new Array(100_000).fill(1.5));
  },
  buffers() {
    for (let count = 0; count < 60; count++) hoard.push(Buffer.alloc(2 ** 23, 1));
    for (;;);
  },
  wasm: () => new WebAssembly.Memory({ initial: 1 }).grow(16 * 1024),
  read: (file) => readFileSync(file, 'utf8'),
  write: (file) => writeFileSync(file, 'written'),
  evaluate: () => new Function('return 1')(),
  spawn: () => spawnSync(process.execPath, ['--version']).status,
  thread: () => new Worker('', { eval: true }).threadId,
  signal: () => process.kill(process.pid, 0),
  fetch: async (port) => (await fetch(`http://127.0.0.1:${port}`)).status,
  http: (port) =>
    new Promise((resolve, reject) =>
      http.get({ port, host: '127.0.0.1' }, () => resolve(1)).on('error', reject),
    ),
  tcp: (port) => void connect(port, '127.0.0.1').end(),
  udp: () => void dgram.createSocket('udp4').close(),
};

export default function prepare(setup, resource) {
  if (setup?.prepareBy) actions[setup.prepareBy]();
  if (setup?.refusal) throw new Error(setup.refusal);
  preparations += 1;
  const perform = ([action, argument]) =>
    action === 'given' ? { setup, resource } : actions[action](argument);
  return Object.assign(perform, { [Symbol.dispose]: () => disposed.push(setup) });
}
