import type { Traits } from '../../extensions/built-in.js';
import type { Enablement } from '../../extensions/engine/enablement.js';
import type { Repository } from '../../extensions/repository.js';
import type { RegistryView } from '../registry/view.js';
import { type Choice, type Reaching, reachOf } from './reach.js';

/** All that extensions do on one channel. */
export interface Chain {
  /** Its own extensions in their order, then those of other channels that govern it. */
  enablements: Enablement[];
  /** Other channels' extensions that get a copy of what it publishes. */
  taps: Enablement[];
  recorders: Enablement[];
  traits: Traits;
  /** Whether anything looks at single messages. */
  hasSteps: boolean;
  /** Whether a message that nobody reads here may still be of use. */
  mayTake: boolean;
}

const emptyChain = (): Chain => ({
  enablements: [],
  taps: [],
  recorders: [],
  traits: {},
  hasSteps: false,
  mayTake: false,
});
const bareChain = emptyChain();

/** Each channel's chain, as of the registry's view. */
export class Chains {
  private built = { version: -1, enablements: new Map<number, Reaching>(), chains: new Map<number, Chain>() };

  constructor(
    private readonly view: RegistryView,
    readonly repository: Repository,
  ) {}

  /** Of all enabled extensions. */
  get enablements(): Reaching[] {
    return [...this.current().enablements.values()];
  }

  on(channelId: number): Chain {
    return this.current().chains.get(channelId) ?? bareChain;
  }

  /** Also for an extension that has been disabled, and still has messages under way. */
  enablement(enabledId: number): Reaching {
    const enablement = this.current().enablements.get(enabledId);
    const enabled = this.view.extension(enabledId);
    if (!enabled) throw new Error(`The registry view has no extension ${enabledId} yet`);
    return enablement ?? this.reach(enabled);
  }

  reach(choice: Choice): Reaching {
    return reachOf(this.view, this.repository, choice);
  }

  private current(): Chains['built'] {
    const { version } = this.view.state;
    if (this.built.version !== version) {
      const enablements = this.view.allExtensions().map((enabled) => this.reach(enabled));
      this.built = {
        version,
        enablements: new Map(enablements.map((enablement) => [enablement.id, enablement])),
        chains: chainsOf(enablements),
      };
    }
    return this.built;
  }
}

export function chainsOf(enablements: Reaching[]): Map<number, Chain> {
  const chains = new Map<number, Chain>();
  const on = ({ id }: { id: number }): Chain => {
    const chain = chains.get(id) ?? emptyChain();
    chains.set(id, chain);
    return chain;
  };
  for (const enablement of enablements) {
    const chain = on(enablement.channel);
    chain.enablements.push(enablement);
    if (enablement.extension.record) chain.recorders.push(enablement);
    Object.assign(chain.traits, enablement.extension.traits?.(enablement.settings));
  }
  for (const enablement of enablements) {
    for (const channel of enablement.governs) on(channel).enablements.push(enablement);
    for (const channel of enablement.sources) on(channel).taps.push(enablement);
  }
  for (const chain of chains.values()) {
    const hasStep = ({ extension }: Enablement): boolean =>
      'admit' in extension || 'publish' in extension || 'inflow' in extension;
    chain.hasSteps = chain.taps.length > 0 || chain.enablements.some(hasStep);
    chain.mayTake =
      chain.taps.length > 0 ||
      chain.enablements.some(({ extension, trust }) => 'flows' in extension || trust !== 'built-in');
  }
  return chains;
}
