import type { Delivery, Send } from './history.js';
import { type ChannelLedger, describe, type Message } from './ledger.js';

/** However often a message is sent, every answer and delivery must give it the same sequence and id. */
export function* doublePublications(channel: ChannelLedger): Generator<string> {
  const doubled = new Map<Message, Send | Delivery>();
  const compare = (message: Message | undefined, other: Send | Delivery): void => {
    if (!message) return;
    const [first] = message.answers;
    if (differ(message.sequence, other.sequence) || differ(first.id, other.id)) doubled.set(message, other);
  };
  for (const message of channel.messages()) for (const answer of message.answers) compare(message, answer);
  for (const delivery of channel.deliveries()) compare(channel.messageOf(delivery), delivery);
  for (const [{ answers, sequence }, other] of doubled) {
    const both = [
      { id: answers[0].id, sequence },
      { id: other.id, sequence: other.sequence },
    ];
    yield `${describe(other)} was published as both of ${JSON.stringify(both)}`;
  }
}

/** Each body names its sender and channel, so a message under another name counts too. */
export function* corruptions(channel: ChannelLedger): Generator<string> {
  for (const delivery of channel.source === undefined ? channel.deliveries() : []) {
    const sent = channel.messageOf(delivery)?.answers[0].digest ?? 'never sent';
    if (sent !== delivery.digest) {
      yield `${delivery.member} got ${describe(delivery)} as ${delivery.digest}, but it was ${sent}`;
    }
  }
}

function differ<Value>(first: Value | undefined, second: Value | undefined): boolean {
  return first !== undefined && second !== undefined && first !== second;
}
