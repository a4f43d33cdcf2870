import type { Traits } from '../../extensions/built-in.js';
import type { Link } from '../../extensions/engine/link.js';
import type { Repository } from '../../extensions/repository.js';
import type { RegistryView } from '../registry/view.js';
import { type Choice, type Reaching, reachOf } from './reach.js';

/** All that extensions do on one channel. */
export interface Chain {
  /** Its own extensions in their order, then those of other channels that govern it. */
  links: Link[];
  /** Other channels' extensions that get a copy of what it publishes. */
  taps: Link[];
  recorders: Link[];
  traits: Traits;
  /** Whether anything looks at single messages. */
  hasSteps: boolean;
  /** Whether a message that nobody reads here may still be of use. */
  mayTake: boolean;
}

const emptyChain = (): Chain => ({
  links: [],
  taps: [],
  recorders: [],
  traits: {},
  hasSteps: false,
  mayTake: false,
});
const bareChain = emptyChain();

/** Each channel's chain, as of the registry's view. */
export class Chains {
  private built = { version: -1, links: new Map<number, Reaching>(), chains: new Map<number, Chain>() };

  constructor(
    private readonly view: RegistryView,
    readonly repository: Repository,
  ) {}

  /** Of all enabled extensions. */
  get links(): Reaching[] {
    return [...this.current().links.values()];
  }

  on(channelId: number): Chain {
    return this.current().chains.get(channelId) ?? bareChain;
  }

  /** Also for an extension that has been disabled, and still has messages under way. */
  link(enabledId: number): Reaching {
    const link = this.current().links.get(enabledId);
    const enabled = this.view.extension(enabledId);
    if (!enabled) throw new Error(`The registry view has no extension ${enabledId} yet`);
    return link ?? this.reach(enabled);
  }

  reach(choice: Choice): Reaching {
    return reachOf(this.view, this.repository, choice);
  }

  private current(): Chains['built'] {
    const { version } = this.view.state;
    if (this.built.version !== version) {
      const links = this.view.allExtensions().map((enabled) => this.reach(enabled));
      this.built = { version, links: new Map(links.map((link) => [link.id, link])), chains: chainsOf(links) };
    }
    return this.built;
  }
}

export function chainsOf(links: Reaching[]): Map<number, Chain> {
  const chains = new Map<number, Chain>();
  const on = ({ id }: { id: number }): Chain => {
    const chain = chains.get(id) ?? emptyChain();
    chains.set(id, chain);
    return chain;
  };
  for (const link of links) {
    const chain = on(link.channel);
    chain.links.push(link);
    if (link.extension.record) chain.recorders.push(link);
    Object.assign(chain.traits, link.extension.traits?.(link.settings));
  }
  for (const link of links) {
    for (const channel of link.governs) on(channel).links.push(link);
    for (const channel of link.sources) on(channel).taps.push(link);
  }
  for (const chain of chains.values()) {
    const hasStep = ({ extension }: Link): boolean =>
      'admit' in extension || 'publish' in extension || 'inflow' in extension;
    chain.hasSteps = chain.taps.length > 0 || chain.links.some(hasStep);
    chain.mayTake =
      chain.taps.length > 0 ||
      chain.links.some(({ extension, trust }) => 'flows' in extension || trust !== 'built-in');
  }
  return chains;
}
