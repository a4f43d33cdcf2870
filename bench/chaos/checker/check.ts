import { wrongCopies, wrongTrails } from './extensions.js';
import type { Event } from './history.js';
import { corruptions, doublePublications } from './identity.js';
import { type ChannelLedger, isConfirmed, Ledger } from './ledger.js';
import { losses } from './loss.js';
import { reorderings } from './order.js';
import { recoveries, type Recovery } from './recovery.js';
import { redeliveriesAfterAcknowledgement, unmarkedRedeliveries } from './redelivery.js';
import { deliveriesWithoutRight } from './rights.js';

const examplesShown = 5;

const rules: Record<string, (channel: ChannelLedger, ledger: Ledger) => Iterable<string>> = {
  loss: losses,
  reordering: reorderings,
  'double publication': doublePublications,
  corruption: corruptions,
  'delivery without the right': deliveriesWithoutRight,
  'unmarked redelivery': unmarkedRedeliveries,
  'redelivery after acknowledgement': redeliveriesAfterAcknowledgement,
  'wrong copy': wrongCopies,
  'wrong audit trail': wrongTrails,
};

export interface Findings {
  totals: Record<
    'faults' | 'confirmed' | 'queued' | 'refused' | 'unknown' | 'deliveries' | 'redeliveries',
    number
  >;
  violations: Record<string, number>;
  examples: string[];
  recoveries: Recovery[];
  /** Messages were delivered, and nothing was violated. */
  passed: boolean;
}

/** Judges a history by the promises alone. Nothing in this folder imports anything of the product. */
export function check(events: Event[]): Findings {
  const ledger = new Ledger(events);
  const channels = [...ledger.channels.values()];
  const found = Object.entries(rules).map(([name, rule]) => {
    return { name, cases: channels.flatMap((channel) => [...rule(channel, ledger)]) };
  });
  found.push({ name: 'stall or crash', cases: ledger.incidents.map(({ description }) => description) });
  const totals = totalsOf(ledger);
  return {
    totals,
    violations: Object.fromEntries(found.map(({ name, cases }) => [name, cases.length])),
    examples: found.flatMap(({ name, cases }) =>
      cases.slice(0, examplesShown).map((text) => `${name}: ${text}`),
    ),
    recoveries: recoveries(ledger),
    passed: totals.deliveries > 0 && found.every(({ cases }) => cases.length === 0),
  };
}

function totalsOf({ channels, faults }: Ledger): Findings['totals'] {
  const totals = {
    faults: faults.length,
    confirmed: 0,
    queued: 0,
    refused: 0,
    unknown: 0,
    deliveries: 0,
    redeliveries: 0,
  };
  for (const channel of channels.values()) {
    for (const message of channel.messages()) {
      const [{ status }] = message.answers;
      if (isConfirmed(message)) totals.confirmed++;
      if (status === 'queued' || status === 'refused' || status === 'unknown') totals[status]++;
    }
    for (const { redelivered } of channel.deliveries()) {
      totals.deliveries++;
      if (redelivered) totals.redeliveries++;
    }
  }
  return totals;
}
