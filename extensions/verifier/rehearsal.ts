import type { Directory } from '../contract.js';
import { contentOf, passedOn } from '../engine/content.js';
import { dryRun, passageOf } from '../engine/dry-run.js';
import type { Stored } from '../engine/ledger.js';
import type { Enablement } from '../engine/enablement.js';

import { Trial } from '../engine/trial.js';
import { wake } from '../engine/waking.js';
import type { Performer } from '../task.js';
import type { Sample } from './samples.js';

/** Knows every name. */
export const openDirectory: Directory = {
  member: (name) => ({ id: 1, name, keys: [] }),
  channel: (name) => ({ id: 1, name, owner: 'owner', readers: ['reader'] }),
};

/** Takes messages through every step of one extension, as a gateway would, with the state in memory. */
export class Rehearsal {
  private readonly state = new Map<string, Stored>();
  private readonly results: unknown[] = [];
  private now = Date.UTC(2030, 0);

  constructor(
    private readonly enablement: Enablement,
    private readonly performer: Performer,
  ) {}

  /** Returns all that the steps said and did. Throws if one fails. */
  async run(samples: Sample[]): Promise<unknown[]> {
    for (const sample of samples) {
      this.now += sample.afterMs;
      for (const key of [...this.state.keys()])
        await this.commit((trial) => wake(trial, this.enablement, key) ?? {});
      for (const source of this.enablement.extension.sources?.(this.enablement.settings) ?? [])
        await this.commit((trial) => this.flowIn(trial, sample, source));
      await this.commit((trial) => this.send(trial, sample));
    }
    return this.results;
  }

  private send(trial: Trial, { sender, ...draft }: Sample): { failure?: string } {
    const enablements = [this.enablement];
    const { stop, passage, steps } = dryRun(trial, enablements, {
      ...contentOf(draft),
      sender,
      channel: this.enablement.channel.name,
    });
    const [failed] = stop?.kind === 'rejected' ? passage.tellRejected(enablements, stop) : [];
    const { content, effects, schedule, isTaken } = passage;
    const result = { steps, content, effects, schedule, isTaken };
    return { ...result, failure: stop?.kind === 'failed' ? stop.reason : failed?.reason };
  }

  private flowIn(trial: Trial, { sender, ...draft }: Sample, source: string): { failure?: string } {
    const { header, body } = contentOf(draft);
    const copy = { header: passedOn(header, this.enablement, { channel: source, id: 'original.0' }), body };
    const passage = passageOf(trial, { ...copy, sender, channel: this.enablement.channel.name });
    const stop = passage.pass('inflow', [this.enablement]);
    const result = { stop, content: passage.content, effects: passage.effects };
    return { ...result, failure: stop?.kind === 'failed' ? stop.reason : undefined };
  }

  private async commit(pass: (trial: Trial) => { failure?: string }): Promise<void> {
    const loadState = (slots: { key: string }[]): Promise<Stored[]> =>
      Promise.resolve(slots.flatMap(({ key }) => this.state.get(key) ?? []));
    const trial = new Trial({ directory: openDirectory, performer: this.performer, loadState }, this.now);
    const result = await trial.settle(() => pass(trial));
    if (result.failure !== undefined) throw new Error(result.failure);
    this.results.push(result);
    for (const value of trial.ledger.written) this.state.set(value.key, { ...value, version: 1 });
  }
}
