import { Readable } from 'node:stream';
import { nameKey } from '../../admin-service/registry/names.js';
import type { Channel, Subscription } from '../../sdk/protocol/api/channels.js';
import type { AvailableExtension, EnabledExtension } from '../../sdk/protocol/api/extensions.js';
import type { Member, Policy } from '../../sdk/protocol/api/members.js';
import type { Resource } from '../../sdk/protocol/api/resources.js';
import { type Client, longPages } from '../client/client.js';
import { all } from '../client/selection.js';
import { Progress } from '../terminal/progress.js';
import { isMapping, type Mapping } from './yaml-values.js';

/** Things by name, which letter case and Unicode form do not change. */
export class Named<Item> {
  private readonly items = new Map<string, Item>();

  static from<Item extends { name: string }>(items: Item[] = []): Named<Item> {
    const named = new Named<Item>();
    for (const item of items) named.set(item.name, item);
    return named;
  }

  get all(): Item[] {
    return [...this.items.values()];
  }

  get(name: string): Item | undefined {
    return this.items.get(nameKey(name));
  }

  set(name: string, item: Item): void {
    this.items.set(nameKey(name), item);
  }
}

export function isSameName(one: string, other: string): boolean {
  return nameKey(one) === nameKey(other);
}

/** What the gateway has, as far as a few lists tell. */
export interface Survey {
  me: Member;
  /** Whether the caller sees the rights and extensions of channels that are not its own. */
  seesAll: boolean;
  policy: Policy;
  members: Named<Member>;
  channels: Named<Channel>;
  resources: Named<Resource>;
  extensions: Named<AvailableExtension>;
}

export async function survey(client: Client): Promise<Survey> {
  const [me, policy, members, channels, resources, extensions] = await Promise.all([
    client.me(),
    client.policy.get(),
    all(client.members.list(longPages)),
    all(client.channels.list(longPages)),
    all(client.resources.list(longPages)),
    all(client.extensions.available()),
  ]);
  return {
    me,
    seesAll: me.role === 'administrator' || me.role === 'auditor',
    policy,
    members: Named.from(members),
    channels: Named.from(channels),
    resources: Named.from(resources),
    extensions: Named.from(extensions),
  };
}

/** Leaves out those who read only through an alliance. */
export async function grantsOn(client: Client, channel: string): Promise<Subscription[]> {
  return (await all(client.subscriptions.ofChannel(channel, longPages))).filter(
    ({ direct }) => direct !== false,
  );
}

/** As a person would write them: without what the gateway adds, and without the number of a resource's latest version. */
export function writtenSettings(
  { extensions, resources }: Survey,
  { name, settings }: EnabledExtension,
): Mapping {
  const unpinned = (value: unknown, key = ''): unknown => {
    if (Array.isArray(value)) return value.map((item) => unpinned(item, key));
    if (isMapping(value))
      return Object.fromEntries(Object.entries(value).map(([inner, item]) => [inner, unpinned(item, inner)]));
    if (typeof value !== 'string' || !/^resources?$/.test(key)) return value;
    const latest = resources.get(value.replace(/:\d+$/, ''));
    return latest && value === `${latest.name}:${latest.version}` ? latest.name : value;
  };
  const schema: { properties?: Record<string, { readOnly?: boolean }> } =
    extensions.get(name)?.settings ?? {};
  return unpinned(
    Object.fromEntries(Object.entries(settings).filter(([key]) => !schema.properties?.[key]?.readOnly)),
  ) as Mapping;
}

/** Asks about several at a time, and keeps their order. */
export async function forEach<Item, Result>(
  items: Item[],
  what: string,
  ask: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const progress = new Progress();
  let done = 0;
  const answers = Readable.from(items).map(
    async (item: Item) => {
      const result = await ask(item);
      progress.show(`Reading ${what}: ${++done} of ${items.length}`);
      return { result };
    },
    { concurrency: 8 },
  );
  const results = await all<{ result: Result }>(answers).finally(() => progress.clear());
  return results.map(({ result }) => result);
}
