import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { portChooser } from '../../../cli/launcher/ports.js';
import { eventually } from '../../support/waiting.js';

const run = promisify(execFile);
const shared = '/usr/share/gsoap';
const own = resolve('tests/soap/reliable');

async function compile(cwd: string) {
  await run('soapcpp2', ['-c', '-a', '-L', '-x', '-w', `-I${shared}/import:${shared}`, `${own}/registry.h`], {
    cwd,
  });
  const plugins = ['plugin/wsrmapi.c', 'plugin/wsaapi.c', 'plugin/threads.c', 'custom/duration.c'];
  const sources = [
    `${own}/registry.c`,
    'soapC.c',
    'soapClient.c',
    'soapServer.c',
    ...plugins.map((file) => join(shared, file)),
  ];
  // Debian's library is built with these two, which change the layout of its structures.
  const options = ['-DWITH_IPV6', '-DWITH_DOM', '-I.', `-I${shared}/plugin`, '-o', 'registry'];
  // The plugin's other store, a list, forgets messages when its last is acknowledged before an earlier one.
  await run('gcc', ['-DSOAP_WSRM_FAST_ALLOC', ...options, ...sources, '-lgsoap', '-lpthread'], { cwd });
}

/** Compiles registry.c, and runs it as a source or as a service. */
export function useGsoap() {
  const children: ChildProcess[] = [];
  const choosePort = portChooser();
  let directory: string;
  beforeAll(async () => compile((directory = await mkdtemp(join(tmpdir(), 'quayside-gsoap-')))));
  afterAll(async () => {
    for (const child of children) child.kill();
    await rm(directory, { recursive: true });
  });

  return {
    /** Resolves with the replies, once the plugin has had everything acknowledged and has terminated the sequence. */
    async source(how: 'tell' | 'ask', url: string, version: string, login: [string, string], count: number) {
      const running = run(join(directory, 'registry'), [how, url, version, ...login, String(count)]);
      children.push(running.child);
      return (await running).stdout.split('\n').slice(0, -1);
    },

    async service() {
      const port = await choosePort();
      const received: string[] = [];
      let child: ChildProcess;
      async function start() {
        let isListening = false;
        children.push((child = spawn(join(directory, 'registry'), ['serve', String(port)])));
        createInterface(child.stdout!).on('line', (line) =>
          isListening ? received.push(line) : (isListening = true),
        );
        await eventually(() => expect(isListening).toBe(true));
      }
      /** The plugin keeps its sequences in memory. */
      async function restart() {
        child.kill();
        await once(child, 'close');
        await start();
      }
      await start();
      return { url: `http://127.0.0.1:${port}/`, received, restart };
    },
  };
}
