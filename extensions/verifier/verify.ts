import { inspect, isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { messageOf } from '../../sdk/protocol/errors.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { Extension, SetUp } from '../contract.js';
import type { Enablement } from '../engine/enablement.js';
import { acceptSettings } from '../settings.js';
import type { Performer } from '../task.js';
import { Workshop } from '../workshop/workshop.js';
import { openDirectory, Rehearsal } from './rehearsal.js';
import { type Sample, seriesOf } from './samples.js';

export interface VerifyOptions {
  /** The same seed tries the same messages. 1 unless given. */
  seed?: number;
  /** How many series of messages are tried for each example. 50 unless given. */
  runs?: number;
  performer?: Performer;
  pin?: SetUp['pin'];
}

export interface Verification {
  /** None if the extension has passed. Each names the cause and the shortest series of messages that shows it. */
  faults: string[];
}

type Example = NonNullable<Extension['examples']>[number];

/**
 * Tries an extension with each of its examples' settings on series of random messages. It must not fail, nor change
 * a message in place, nor give another sender or id; and it must be as it declares.
 */
export async function verifyExtension(
  extension: Extension,
  options: VerifyOptions = {},
): Promise<Verification> {
  if (!extension.examples?.length) return { faults: ['It has no examples of settings to be tried with'] };
  const workshop = new Workshop();
  const faults: string[] = [];
  for (const example of extension.examples) {
    await tryExample(extension, example, { performer: workshop, ...options }).catch((error: unknown) => {
      faults.push(`With the settings ${JSON.stringify(example.settings)}: ${messageOf(error)}`);
    });
  }
  await workshop.close();
  return { faults };
}

async function tryExample(
  extension: Extension,
  example: Example,
  { seed = 1, runs = 50, performer, pin = pinNothing }: VerifyOptions & { performer: Performer },
): Promise<void> {
  const setUp = { channel: 'channel', owner: 'owner', directory: openDirectory, pin };
  const enablement: Enablement = {
    id: 1,
    extension,
    trust: 'unverified',
    settings: await acceptSettings(extension, example.settings as object, setUp),
    channel: { id: 1, name: setUp.channel, version: 1 },
    owner: { id: 1, name: setUp.owner },
    isDisabled: false,
    target: () => 2,
  };
  // Settings of its own, so that one series' hangs are not held against the next.
  const rehearse = (samples: Sample[]): Promise<unknown[]> =>
    new Rehearsal({ ...enablement, settings: { ...enablement.settings } }, performer).run(samples);
  const property = fc.asyncProperty(seriesOf(example.messages ?? []), async (samples) => {
    const first = await rehearse(samples);
    if (!extension.declares.deterministic) return;
    // Long enough to expose a step that reads the clock.
    await pause(2);
    if (!isDeepStrictEqual(first, await rehearse(samples)))
      throw new Error('It declares that it is deterministic, but a later run gave different results');
  });

  const { failed, errorInstance, counterexample } = await fc.check(property, { seed, numRuns: runs });

  if (failed)
    throw new Error(
      `${messageOf(errorInstance)}. Seed ${seed}, messages: ${inspect(counterexample?.[0], { breakLength: Infinity, depth: 4 })}`,
    );
}

function pinNothing(field: string): Promise<never> {
  return Promise.reject(new Error(`${field} names a resource, so the option pin is needed`));
}
