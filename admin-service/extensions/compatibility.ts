import { QuaysideError } from '../../sdk/protocol/errors.js';
import { forbidden } from '../registry/rights.js';
import { chainsOf } from './chains.js';
import type { Reaching } from './reach.js';

/** Throws, naming the cause, unless an extension can be enabled beside all the others. */
export function requireCompatible(enablement: Reaching, others: Reaching[]): void {
  const [lapse] = enablement.lapses;
  if (lapse) throw forbidden(lapse);
  const all = [...others, enablement];
  refuseBlindness(enablement, all);
  refuseCycle(enablement, all);
  refuseDoubling(enablement, others);
}

/** Each is a copy of every message, made in the source's journal commit. */
const mostTaps = 32;

function refuseBlindness(enablement: Reaching, all: Reaching[]): void {
  const chains = chainsOf(all);
  for (const channel of [enablement.channel, ...enablement.governs]) {
    const enablements = chains.get(channel.id)?.enablements ?? [];
    const sealer = enablements.find(({ extension, settings }) => extension.traits?.(settings).sealsBodies);
    const reader = enablements.find(
      (other) => other !== sealer && (other.extension.readsBody?.(other.settings) ?? true),
    );
    if (!sealer || !reader) continue;
    const detail = `${reader.extension.name} must read bodies, which ${sealer.extension.name} hides from the gateway; ${channel.name} cannot have both`;
    throw new QuaysideError('conflict', detail);
  }
}

type Place = Reaching['channel'];

/** Lapsed ones too, since a right can come back. */
function edgesOf({ channel, intends: { governs, flows, sources } }: Reaching): [from: Place, to: Place][] {
  return [
    ...[channel, ...governs].flatMap((from) => flows.map((to): [Place, Place] => [from, to])),
    ...sources.map((from): [Place, Place] => [from, channel]),
  ];
}

function refuseCycle(enablement: Reaching, all: Reaching[]): void {
  const onward = new Map<number, Place[]>();
  for (const [from, to] of all.flatMap(edgesOf)) onward.set(from.id, [...(onward.get(from.id) ?? []), to]);
  for (const [from, to] of edgesOf(enablement)) {
    // A map's iteration takes in what is added meanwhile, which makes this a search by breadth.
    const ways = new Map([[to.id, [from.name, to.name]]]);
    for (const [id, way] of ways) {
      if (id === from.id)
        throw new QuaysideError('conflict', `Messages would go round in a cycle: ${way.join(' → ')}`);
      for (const next of onward.get(id) ?? []) if (!ways.has(next.id)) ways.set(next.id, [...way, next.name]);
    }
  }
}

function refuseDoubling(enablement: Reaching, others: Reaching[]): void {
  const copiesTwice = (giver: Reaching, taker: Reaching): boolean =>
    giver.extension === taker.extension &&
    giver.intends.flows.some(({ id }) => id === taker.channel.id) &&
    taker.intends.sources.some(({ id }) => id === giver.channel.id);
  const twin = others.find((other) => copiesTwice(enablement, other) || copiesTwice(other, enablement));
  if (twin)
    throw new QuaysideError(
      'conflict',
      `The ${twin.extension.name} of ${twin.channel.name} copies the same messages already`,
    );
  for (const { id, name } of enablement.sources) {
    const taps = others.filter(({ intends }) => intends.sources.some((source) => source.id === id));
    if (taps.length >= mostTaps)
      throw new QuaysideError(
        'conflict',
        `${name} is the source of ${mostTaps} channels already, which is the most`,
      );
  }
}
