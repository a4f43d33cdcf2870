import type { Delivery } from './history.js';
import { type ChannelLedger, describe, ensure, isConfirmed, type Message } from './ledger.js';

/**
 * Sequences must follow each sender's order, stand for one message each, and rise for every subscriber.
 * Together, that gives all subscribers the same order.
 */
export function* reorderings(channel: ChannelLedger): Generator<string> {
  for (const party of channel.parties.values()) {
    yield* againstSendersOrder(party.sent);
    yield* againstChannelsOrder(party.deliveries);
  }
  yield* sharedSequences(channel);
}

/** A send that got no confirmation may still be on its way, so it has no place in the order. */
function* againstSendersOrder(sent: Map<number, Message>): Generator<string> {
  let previous = 0;
  for (const [, message] of [...sent].sort(([first], [second]) => first - second)) {
    if (message.sequence === undefined || !isConfirmed(message)) continue;
    if (message.sequence < previous) {
      yield `${describe(message.answers[0])} has sequence ${message.sequence}, and the one before it ${previous}`;
    }
    previous = message.sequence;
  }
}

function* againstChannelsOrder(deliveries: Delivery[]): Generator<string> {
  const seen = new Set<number>();
  let highest = 0;
  for (const { channel, member, sequence } of deliveries) {
    if (sequence < highest && !seen.has(sequence)) {
      yield `${member} first got sequence ${sequence} of ${channel} after ${highest}`;
    }
    seen.add(sequence);
    highest = Math.max(highest, sequence);
  }
}

function* sharedSequences(channel: ChannelLedger): Generator<string> {
  const firstWith = new Map<number, Delivery>();
  for (const delivery of channel.deliveries()) {
    const first = ensure(firstWith, delivery.sequence, () => delivery);
    if (first.sender !== delivery.sender || first.number !== delivery.number) {
      yield `Sequence ${first.sequence} is both ${describe(first)} and ${describe(delivery)}`;
    }
  }
}
