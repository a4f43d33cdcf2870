import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Log } from '../platform/log.js';
import { messageOf } from '../sdk/protocol/errors.js';
import type { BuiltIn } from './built-in.js';
import { builtIns } from './built-ins.js';
import { checkDefinition } from './definition.js';
import type { Enablement } from './engine/enablement.js';
import type { Performer } from './task.js';
import { verifyExtension } from './verifier/verify.js';

export type Installed = Pick<Enablement, 'extension' | 'trust'>;

/** The extensions that this gateway can run: the built-in ones, and the modules that an administrator has named. */
export class Repository {
  private readonly installed = new Map<string, Installed>(
    builtIns.map((extension) => [extension.name, { extension, trust: 'built-in' }]),
  );

  /** Takes paths or names of packages, as seen from the working directory. Throws if one cannot be used. */
  static async load(modules: string[], performer: Performer, log: Log): Promise<Repository> {
    const repository = new Repository();
    for (const name of modules) {
      try {
        await repository.install(name, performer, log);
      } catch (cause) {
        throw new Error(`QUAYSIDE_EXTENSIONS names ${name}, which cannot be used: ${messageOf(cause)}`, {
          cause,
        });
      }
    }
    return repository;
  }

  get all(): Installed[] {
    return [...this.installed.values()];
  }

  find(name: string): Installed | undefined {
    return this.installed.get(name);
  }

  /** For one that is enabled already. If this gateway lacks it, messages must not pass unchecked. */
  get(name: string): Installed {
    return this.find(name) ?? { extension: missing(name), trust: 'verified' };
  }

  private async install(module: string, performer: Performer, log: Log): Promise<void> {
    const file = createRequire(resolve('package.json')).resolve(module);
    const extension = checkDefinition(
      ((await import(pathToFileURL(file).href)) as { default?: unknown }).default,
    );
    if (this.installed.has(extension.name)) throw new Error(`the name ${extension.name} is taken`);
    const { faults } = await verifyExtension(extension, { performer });
    if (faults.length > 0)
      log.warn('An extension is not verified, and will be checked on every message', {
        extension: extension.name,
        faults,
      });
    this.installed.set(extension.name, { extension, trust: faults.length > 0 ? 'unverified' : 'verified' });
  }
}

function missing(name: string): BuiltIn {
  const fail = (): never => {
    throw new Error('It is not installed on this gateway');
  };
  const declares = { deterministic: true, leavesBodyAlone: true };
  return {
    name,
    summary: '',
    kind: 'channel',
    settings: {},
    declares,
    admit: fail,
    publish: fail,
    inflow: fail,
    wake: fail,
  };
}
