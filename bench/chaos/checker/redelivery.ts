import type { Acknowledgement, Delivery } from './history.js';
import { type ChannelLedger, describe, ensure } from './ledger.js';

/**
 * A message goes to a member unmarked only once, and first. An instance that was frozen may handle that
 * first copy after its standby has handled a later one, so time tells the order only within an instance.
 */
export function* unmarkedRedeliveries(channel: ChannelLedger): Generator<string> {
  for (const { deliveries } of channel.parties.values()) {
    const unmarked = new Set<number>();
    const seenBy = new Map<string, Set<number>>();
    for (const delivery of deliveries) {
      const { instance, sequence, redelivered } = delivery;
      const seen = ensure(seenBy, instance, () => new Set<number>());
      if (!redelivered && (unmarked.has(sequence) || seen.has(sequence))) {
        yield `${instance} got ${describe(delivery)} again, unmarked`;
      }
      if (!redelivered) unmarked.add(sequence);
      seen.add(sequence);
    }
  }
}

export function* redeliveriesAfterAcknowledgement(channel: ChannelLedger): Generator<string> {
  for (const { acknowledgements, deliveries } of channel.parties.values()) {
    const confirmed = new Map<number, Acknowledgement[]>();
    for (const acknowledgement of acknowledgements) {
      for (const sequence of acknowledgement.sequences)
        ensure(confirmed, sequence, () => []).push(acknowledgement);
    }
    for (const delivery of deliveries) {
      if (confirmed.get(delivery.sequence)?.some((acknowledgement) => follows(delivery, acknowledgement))) {
        yield `${delivery.instance} got ${describe(delivery)} after its acknowledgement was confirmed`;
      }
    }
  }
}

/** Another instance may have fetched its copy before the acknowledgement, unless it is known when it asked. */
function follows({ at, askedAt = 0, instance }: Delivery, acknowledgement: Acknowledgement): boolean {
  return (instance === acknowledgement.instance ? at : askedAt) > acknowledgement.at;
}
