import type { Delivery } from './history.js';
import { type ChannelLedger, describe, type Ledger, type Message } from './ledger.js';

function published(channel: ChannelLedger): Message[] {
  const messages = [...channel.messages()].filter(({ sequence }) => sequence !== undefined);
  return messages.sort((first, second) => (first.sequence ?? 0) - (second.sequence ?? 0));
}

/** A linked channel's readers get each of the source's messages as one copy, unchanged and in the source's order. */
export function* wrongCopies(channel: ChannelLedger, ledger: Ledger): Generator<string> {
  const source = ledger.channels.get(channel.source ?? '');
  if (!source) return;
  for (const { name, deliveries, read } of channel.parties.values()) {
    if (read.length === 0) continue;
    const copies = new Map<Message | undefined, Delivery>();
    for (const delivery of deliveries) {
      const original = source.messageOf(delivery);
      const { digest, id = delivery.copyOf } = original?.answers[0] ?? {};
      if (digest !== delivery.digest || id !== delivery.copyOf)
        yield `${describe(delivery)} is not like its original`;
      if ((copies.get(original) ?? delivery).sequence !== delivery.sequence)
        yield `${describe(delivery)} was copied twice`;
      copies.set(original, delivery);
    }
    let previous = 0;
    for (const original of published(source)) {
      const sequence = copies.get(original)?.sequence;
      if (sequence === undefined) yield `${name} got no copy of ${describe(original.answers[0])}`;
      else if (sequence < previous) yield `The copy of ${describe(original.answers[0])} is out of order`;
      previous = sequence ?? previous;
    }
  }
}

/** An audit trail has every published message once, under its sequence, with no sequence left out. */
export function* wrongTrails(channel: ChannelLedger): Generator<string> {
  const { trail } = channel;
  if (!trail) return;
  const place = trail.findIndex(([, sequence], index) => sequence !== index + 1);
  if (place >= 0)
    yield `The trail of ${channel.name} has sequence ${trail[place]?.[1]} in place of ${place + 1}`;
  const ids = new Map(trail.map(([id, sequence]) => [sequence, id]));
  for (const {
    answers: [send],
    sequence = 0,
  } of published(channel)) {
    const id = ids.get(sequence);
    if (id === undefined || id !== (send.id ?? id)) yield `The trail lacks ${describe(send)}`;
  }
}
