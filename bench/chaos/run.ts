import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { startServers } from '../../cli/launcher/index.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { within } from '../../sdk/protocol/waiting.js';
import { deploy, type Deployment } from './deployment.js';
import { inspectExtensions } from './extensions.js';
import { listFaults } from './faults.js';
import { copyProduct } from './product.js';
import { Random } from './random.js';
import { now, Recorder } from './recorder.js';
import { inflict, planRounds, type ScheduleOptions } from './schedule.js';
import { Traffic } from './traffic.js';

/** No step of a run may take longer, so every run ends. */
const patienceMs = 120_000;

export interface RunOptions extends ScheduleOptions {
  seed: number;
  messages: number;
  rate: number;
  only: string;
  without: string[];
}

/** Runs the whole system under faults, and leaves the logs and the folder `history` in the directory. */
export async function run(options: RunOptions, directory: string): Promise<void> {
  const build = await copyProduct(join(directory, 'product'), options.without);
  const history = join(directory, 'history');
  await mkdir(history);
  const recorder = new Recorder(history, 'harness');
  const servers = await startServers({ directory, rabbitmqNodes: 3, report: console.error });
  let deployment: Deployment | undefined;
  try {
    const version = (await servers.rabbitmq[0]?.control('version')) ?? '';
    console.log(`Seed ${options.seed}, RabbitMQ ${version.trim()}`);
    deployment = await deploy(servers, build, directory);
    const preparing = Traffic.prepare(deployment, { directory, build, history }, options.seed, recorder);
    const traffic = await inTime('Setting up', preparing);
    traffic.start(options.rate);
    const note = (error: unknown): void => recorder.incident(messageOf(error));
    await exercise(options, deployment, traffic, recorder).catch(note);
    // Also after an incident, so that what is merely on its way does not count as lost.
    traffic.stopSending();
    await untilNone(() => traffic.unfinished(), deployment, traffic).catch(note);
    await traffic.stop();
    await inTime(
      'Inspecting the extensions',
      inspectExtensions(deployment, traffic.ownerToken, recorder),
    ).catch(note);
  } finally {
    for (const { process } of deployment?.gateways ?? []) await process.kill();
    await Promise.all(servers.rabbitmq.map((node) => node.kill()));
    await servers.stop();
  }
}

async function exercise(
  options: RunOptions,
  deployment: Deployment,
  traffic: Traffic,
  recorder: Recorder,
): Promise<void> {
  const faults = listFaults(deployment, traffic.receivers, traffic.owner).filter(({ name }) =>
    name.includes(options.only),
  );
  if (faults.length === 0) throw new Error(`No fault has "${options.only}" in its name`);
  const rounds = planRounds(new Random(options.seed, 'faults'), faults, options);
  const untilFlowing = (): Promise<void> => {
    const since = now();
    return untilNone(() => traffic.flowsBehind(() => since), deployment, traffic);
  };

  await untilFlowing();
  for (const [index, round] of rounds.entries()) {
    const names = round.map(({ fault }) => `${fault.name} (${fault.target})`).join('; ');
    console.error(
      `${new Date().toISOString()} ${traffic.confirmed} confirmed. Round ${index + 1} of ${rounds.length}: ${names}`,
    );
    const inflicting = Promise.all(round.map((planned) => inflict(planned, recorder)));
    await inTime('A round of faults', inflicting, Math.max(...round.map(({ forMs }) => forMs)));
    await untilFlowing();
  }
  while (traffic.confirmed < options.messages) await untilFlowing();
}

/** Every fault has been repaired by now, so a process that is not running has ended by itself. */
async function untilNone(
  outstanding: () => string[],
  { gateways }: Deployment,
  { receivers }: Traffic,
): Promise<void> {
  const deadline = now() + patienceMs;
  do {
    await delay(100);
    const crashed =
      gateways.find(({ process }) => !process.isRunning)?.name ??
      receivers.find(({ isRunning }) => !isRunning)?.settings.role.instance;
    if (crashed !== undefined) throw new Error(`${crashed} has crashed`);
    if (now() > deadline) throw new Error(`Waited ${patienceMs / 1000} s for ${outstanding().join(', ')}`);
  } while (outstanding().length > 0);
}

function inTime<Result>(what: string, work: Promise<Result>, extraMs = 0): Promise<Result> {
  return within(patienceMs + extraMs, work, () => {
    throw new Error(`${what} took too long`);
  });
}
