import type { Delivery, Send } from './history.js';
import { type ChannelLedger, describe, type Ledger, type Tenure } from './ledger.js';

export function* deliveriesWithoutRight(channel: ChannelLedger, ledger: Ledger): Generator<string> {
  for (const delivery of channel.deliveries()) {
    const send = channel.messageOf(delivery)?.answers[0];
    const objection = send && objectionTo(delivery, send, channel, ledger);
    if (objection) yield `${delivery.member} got ${describe(delivery)}, although ${objection}`;
  }
}

function objectionTo(
  delivery: Delivery,
  send: Send,
  channel: ChannelLedger,
  ledger: Ledger,
): string | undefined {
  if (send.sender === delivery.member) return 'it is its own';
  if (send.status === 'refused') return 'it was refused';
  const publishedBy = send.status === 'published' ? Math.min(send.at, delivery.at) : delivery.at;

  const writing = channel
    .party(send.sender)
    .write.find((tenure) => covers(tenure, send.startedAt, publishedBy));
  if (!writing) return 'its sender had no right to write';
  if (writing.grant.moderated && (ledger.approvedAt.get(delivery.id) ?? Infinity) > delivery.at) {
    return 'it had not been approved';
  }

  // One tenure must have begun before the publication, and lasted until the message was sent and asked for.
  const handedOutAfter = Math.max(send.startedAt, delivery.askedAt ?? 0);
  const mayRead = channel
    .party(delivery.member)
    .read.some((tenure) => covers(tenure, handedOutAfter, publishedBy));
  return mayRead ? undefined : 'it had no right to read';
}

/** While a change is under way, the right may or may not be in force. */
function covers({ grant, revocation }: Tenure, endsAfter: number, beginsBefore: number): boolean {
  return grant.startedAt <= beginsBefore && (revocation?.at ?? Infinity) >= endsAfter;
}
