import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getPriority, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, describe, expect, test } from '@jest/globals';
import { taskModule } from '../../extensions/task-module.js';
import type { Job } from '../../extensions/task.js';
import { tasksPerProcess } from '../../extensions/workshop/limits.js';
import { Workshop, type WorkshopOptions } from '../../extensions/workshop/workshop.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { eventually } from '../support/waiting.js';

const module = new URL('workshop-task.mjs', import.meta.url).href;
const job: Job<unknown[], unknown> = { module };
const folder = mkdtempSync(join(tmpdir(), 'quayside-workshop-'));
const opened: Workshop[] = [];

afterEach(() => Promise.all(opened.splice(0).map((workshop) => workshop.close())));
afterAll(() => rmSync(folder, { recursive: true }));

function open(limits: WorkshopOptions['limits'] = {}, options: WorkshopOptions = {}) {
  opened.push(new Workshop({ limits, ...options }));
  return opened.at(-1)!;
}

async function factsOf(workshop: Workshop, asked = job) {
  const [result] = await workshop.run(asked, [['facts']]);
  if ('failure' in result) throw new Error(result.failure);
  return result.finding as {
    pid: number;
    env: object;
    priority: number;
    preparations: number;
    disposed: unknown[];
  };
}

/** An orphan that has ended stays listed until someone reaps it, which in a container may be never. */
function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

const failure = (pattern: RegExp) => ({ failure: expect.stringMatching(pattern) });

describe('a batch', () => {
  test('gets a result for each input, in order', async () => {
    const numbers = Array.from({ length: 5000 }, (_, index) => index);
    const results = await open().run(
      job,
      numbers.map((number) => ['echo', number]),
    );
    expect(results).toEqual(numbers.map((finding) => ({ finding })));
  });

  test('carries buffers both ways, and its task gets the setup and the resource', async () => {
    const workshop = open({}, { loadResource: async (pinned) => Buffer.from(`compiled ${pinned}`) });
    const bytes = Buffer.from('abcdef').subarray(2, 4);
    const inputs = [['isBuffer', bytes], ['echo', bytes], ['given']];
    expect(await workshop.run({ module, setup: { a: 1 }, resource: 'form:2' }, inputs)).toEqual([
      { finding: true },
      { finding: Buffer.from('cd') },
      { finding: { setup: { a: 1 }, resource: Buffer.from('compiled form:2') } },
    ]);
  });

  test('is shared between processes if it is large', async () => {
    const workshop = open({ processesPerBatch: 2 });
    await eventually(async () => {
      const results = await workshop.run(job, Array(200).fill(['work', 2]));
      expect(new Set(results.map((result) => JSON.stringify(result))).size).toBe(2);
    });
  });

  test.each([
    ['throw', /^the form is torn$/, 5000],
    ['uncloneable', /cannot be passed on/, 5000],
    ['hang', /longer than its limit of 500 ms/, 500],
    ['never', /longer than its limit of 500 ms/, 500],
    ['exit', /crashed its process \(exit code 3\)/, 5000],
    ['heap', /more memory than its limit of 256 MiB/, 20_000],
    ['buffers', /more memory than its limit of 256 MiB/, 20_000],
    ['wasm', /WebAssembly.Memory.grow/, 5000],
  ])('loses only the input that does "%s"', async (action, reason, timeLimitMs) => {
    const results = await open({ memoryMiB: 256 }).run({ module, timeLimitMs }, [
      ['echo', 1],
      [action],
      ['echo', 3],
    ]);
    expect(results).toEqual([{ finding: 1 }, failure(reason), { finding: 3 }]);
  });

  test('is given up after three deaths in a row, and not for as many apart', async () => {
    const workshop = open();
    const [good, bad] = [['echo', 1], ['exit']];
    expect((await workshop.run(job, [bad, bad, good, bad, good])).at(-1)).toEqual({ finding: 1 });
    expect((await workshop.run(job, [bad, bad, bad, good])).at(-1)).toEqual(failure(/^Not tried.*crashed/));
  });

  test.each([
    [{ setup: { refusal: 'the schema is empty' } }, /cannot be prepared: the schema is empty/],
    [{ setup: { prepareBy: 'exit' } }, /cannot be prepared: it crashed/],
    [{ module: pathToFileURL(join(folder, 'absent.mjs')).href }, /cannot be prepared: Cannot find module/],
    [{ resource: 'gone:1' }, /cannot be prepared: There is no gone:1/],
  ])('fails as a whole if its task cannot be prepared (%#)', async (change, reason) => {
    const loadResource = (pinned: string) =>
      Promise.reject(new QuaysideError('not_found', `There is no ${pinned}`));
    const results = await open({}, { loadResource }).run({ module, ...change }, [['echo'], ['echo']]);
    expect(results).toEqual([failure(reason), failure(reason)]);
  });

  test('rejects, to be repeated, while its resource cannot be loaded or the workshop closes', async () => {
    const workshop = open({}, { loadResource: () => Promise.reject(new Error('Connection terminated')) });
    await expect(workshop.run({ module, resource: 'form:1' }, [['echo']])).rejects.toThrow(
      'Connection terminated',
    );
    const underWay = expect(workshop.run(job, [['hang']])).rejects.toMatchObject({ retryable: true });
    await workshop.close();
    await underWay;
  });
});

describe('a process', () => {
  test('has no environment, a lower priority once it is slow, and keeps its task prepared', async () => {
    const workshop = open();
    const { pid, env, priority } = await factsOf(workshop);
    expect(Object.keys(env).filter((name) => !/^(NODE_CHANNEL|__CF)/.test(name))).toEqual([]);
    expect(priority).toBe(getPriority());
    await workshop.run({ module }, [['work', 1500]]);
    expect((await factsOf(workshop)).priority).toBe(Math.min(getPriority() + 10, 19));
    await factsOf(workshop, { module, setup: 'another' });
    expect(await factsOf(workshop)).toMatchObject({ pid, preparations: 1 });
  });

  test('disposes of the task that it used least recently, once it has too many', async () => {
    const workshop = open({ processes: 1 });
    for (let setup = 0; setup < tasksPerProcess; setup++) await factsOf(workshop, { module, setup });
    await factsOf(workshop, { module, setup: 0 });
    expect((await factsOf(workshop, { module, setup: 'one more' })).disposed).toEqual([1]);
  });

  test('ends when idle, and is replaced on demand', async () => {
    const workshop = open({ idleMs: 50 });
    const { pid } = await factsOf(workshop);
    await eventually(() => expect(isRunning(pid)).toBe(false));
    expect((await factsOf(workshop)).pid).not.toBe(pid);
  });

  test('ends when the gateway is killed, even in an endless loop', async () => {
    const pidFile = join(folder, 'pid');
    const program = `import { Workshop } from '${taskModule('workshop/workshop')}';
      await new Workshop().run(${JSON.stringify({ module, timeLimitMs: 60_000 })}, [['hang', process.argv[1]]]);`;
    const gateway = spawn(process.execPath, ['--input-type=module', '--eval', program, pidFile]);
    const pid = await eventually(() => {
      const written = Number(readFileSync(pidFile, 'utf8'));
      expect(written).toBeGreaterThan(0);
      return written;
    }).finally(() => gateway.kill('SIGKILL'));
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });
});

describe('a full pool', () => {
  test('serves more jobs than it has processes, confined or not', async () => {
    const workshop = open({ processes: 2 });
    const setups = [0, 1, 2, 3, 4, 5];
    const runs = setups.map((setup) =>
      workshop.run({ module, setup, isConfined: setup % 3 === 0 }, [['given']]),
    );
    expect(await Promise.all(runs)).toEqual(setups.map((setup) => [{ finding: { setup } }]));
  });

  test('lets a short batch in between the turns of a long one', async () => {
    const workshop = open({ processes: 1 });
    const long = workshop.run(job, Array(10_000).fill(['work', 10])).catch(() => 'stopped');
    const short = workshop.run({ module, setup: 'short' }, [['echo', 1]]);
    expect(await Promise.race([long, short])).toEqual([{ finding: 1 }]);
  });

  test('keeps a process for quick jobs, however many slow ones wait', async () => {
    const workshop = open({ processes: 4, inputMs: 60_000 });
    const release = join(folder, 'release');
    const slowJobs = [1, 2, 3, 4, 5].map((setup) => ({ module, setup }));
    await Promise.all(slowJobs.map((slow) => workshop.run(slow, [['work', 150]])));
    const blocked = Promise.all(slowJobs.map((slow) => workshop.run(slow, [['waitFor', release]])));
    for (let round = 0; round < 3; round++) {
      expect(await workshop.run(job, [['echo', round]])).toEqual([{ finding: round }]);
    }
    writeFileSync(release, '');
    expect((await blocked).flat()).toEqual(Array(5).fill({ finding: 'released' }));
  });
});

describe('a confined task', () => {
  const confined = { module, isConfined: true };

  test('loads the modules that it imports, and cannot read what lies beside them', async () => {
    writeFileSync(join(folder, 'task.mjs'), `export { default } from './task-part.mjs';`);
    writeFileSync(join(folder, 'task-part.mjs'), readFileSync(new URL(module)));
    writeFileSync(join(folder, 'secret.env'), 'secret');
    const elsewhere = { module: pathToFileURL(join(folder, 'task.mjs')).href, isConfined: true };
    const inputs = [
      ['echo', 1],
      ['read', join(folder, 'secret.env')],
      ['read', join(process.cwd(), 'README.md')],
    ];
    const refused = failure(/restricted/);
    expect(await open().run(elsewhere, inputs)).toEqual([{ finding: 1 }, refused, refused]);
  });

  test('cannot write, start anything, send signals or make code from strings', async () => {
    const inputs = [['write', join(folder, 'written')], ['spawn'], ['thread'], ['signal'], ['evaluate']];
    const refused = failure(/restricted|confined|Code generation/);
    expect(await open().run(confined, inputs)).toEqual(inputs.map(() => refused));
    expect(existsSync(join(folder, 'written'))).toBe(false);
  });

  test('cannot reach a server that others can', async () => {
    let connections = 0;
    const server = createServer((_, response) => response.end()).on('connection', () => (connections += 1));
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    const { port } = server.address() as AddressInfo;
    try {
      const inputs = ['fetch', 'http', 'tcp', 'udp'].map((action) => [action, port]);
      expect(await open().run(confined, inputs)).toEqual(inputs.map(() => failure(/confined/)));
      expect(await open().run(job, [['fetch', port]])).toEqual([{ finding: 200 }]);
      expect(connections).toBe(1);
    } finally {
      server.close();
    }
  });
});
