import Type, { type Static } from 'typebox';
import { Identifier, Input } from '../../sdk/protocol/api/common.js';
import { invalid } from '../../sdk/protocol/errors.js';
import type { Placement } from '../contract.js';
import { Conditions } from '../vertical/conditions.js';
import { Cel, checkExpression, Namespaces } from '../vertical/expression-settings.js';
import { perSettings } from '../vertical/per-settings.js';
import { checkSelectors, type Selector, selectorFields } from '../vertical/selector.js';
import { Described, registeredName, Seconds } from '../vertical/settings.js';

const mostLinks = 32;

export interface Link {
  channel: string;
  when?: string;
}

/** One schema of two types rather than a union, whose errors would all be about its first member. */
const Link = Type.Unsafe<string | Link>({
  ...Identifier,
  ...Input({ channel: Identifier, when: Type.Optional(Cel('Only messages that meet this condition')) }),
  type: ['string', 'object'],
  description: "A channel's name, or that with a condition",
});

const Part = Input({
  channel: Type.Optional(Described('The channel that it comes from; any in `from` unless given')),
  ...selectorFields,
});

const Join = Input({
  timeoutSeconds: Seconds('This long after its first part, a join is published with the parts that it has'),
  parts: Type.Optional(
    Type.Record(Type.String(), Part, {
      propertyNames: Identifier,
      minProperties: 1,
      maxProperties: mostLinks,
      description: 'The messages to wait for, by name; one from each channel in `from` unless given',
    }),
  ),
  type: Type.Optional(Described('The type of the joined message; quayside.composition.joined unless given')),
  rememberSeconds: Type.Optional(Seconds('How long a further part counts as late; 30 days unless given')),
});

export const Settings = Input({
  to: Type.Optional(
    Type.Array(Link, { maxItems: mostLinks, description: "Channels that get a copy of this one's messages" }),
  ),
  from: Type.Optional(
    Type.Array(Link, { maxItems: mostLinks, description: 'Channels whose messages are copied to this one' }),
  ),
  filter: Type.Optional(Cel('Only messages that meet this condition are copied, in either direction')),
  join: Type.Optional(
    Type.With(Join, {
      description: 'Makes one message of those with one correlation id that come `from` elsewhere',
    }),
  ),
  namespaces: Type.Optional(Namespaces),
});
export type Settings = Static<typeof Settings>;

type Direction = 'to' | 'from';

interface Side {
  links: Link[];
  conditions: Conditions;
}

function linksOf(settings: Settings, direction: Direction): Link[] {
  return (settings[direction] ?? []).map((link) => (typeof link === 'string' ? { channel: link } : link));
}

export function channelsOf(settings: Settings, direction: Direction): string[] {
  return linksOf(settings, direction).map(({ channel }) => channel);
}

function sideOf(settings: Settings, direction: Direction): Side {
  const links = linksOf(settings, direction);
  const condition = [settings.filter, ...links.map(({ when }) => when)];
  return { links, conditions: new Conditions({ condition }, settings.namespaces) };
}

export const compositionOf = perSettings((settings: Settings) => {
  const parts: [name: string, part: Selector][] = settings.join?.parts
    ? Object.entries(settings.join.parts)
    : channelsOf(settings, 'from').map((channel) => [channel, { channel }]);
  return { to: sideOf(settings, 'to'), from: sideOf(settings, 'from'), parts };
});

export async function configure(settings: Settings, placement: Placement): Promise<Settings> {
  const { to, from, filter, join, namespaces } = settings;
  if (!to?.length && !from?.length) throw invalid('to', 'or from must name a channel');
  if (join && !from?.length)
    throw invalid('from', 'must name the channels that the parts of a join come from');
  await checkExpression('filter', filter, 'condition', namespaces);
  const checked = { ...settings };
  if (to) checked.to = await checkLinks(settings, 'to', placement);
  if (from) checked.from = await checkLinks(settings, 'from', placement);
  if (!join?.parts) return checked;

  const parts = checkSelectors(placement.directory, 'join.parts', join.parts);
  for (const [name, { channel }] of Object.entries(parts)) {
    if (channel !== undefined && !channelsOf(checked, 'from').includes(channel))
      throw invalid(`join.parts.${name}.channel`, 'must be one of the channels in from');
  }
  return { ...checked, join: { ...join, parts } };
}

async function checkLinks(
  settings: Settings,
  direction: Direction,
  { channel: home, directory }: Placement,
): Promise<(string | Link)[]> {
  const checked = new Map<string, string | Link>();
  for (const [place, { channel: given, when }] of linksOf(settings, direction).entries()) {
    const field = `${direction}.${place}`;
    const channel = registeredName(directory, 'channel', field, given);
    if (channel === home) throw invalid(field, 'is this channel itself, which would make a cycle');
    if (checked.has(channel)) throw invalid(field, `names ${channel} a second time`);
    await checkExpression(`${field}.when`, when, 'condition', settings.namespaces);
    checked.set(channel, when === undefined ? channel : { channel, when });
  }
  return [...checked.values()];
}
