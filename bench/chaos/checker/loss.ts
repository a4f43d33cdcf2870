import {
  type ChannelLedger,
  describe,
  isConfirmed,
  type Ledger,
  type Message,
  type Party,
  type Tenure,
} from './ledger.js';

/** A message that was confirmed, or that anyone received, must reach everyone who could read when it was sent. */
export function* losses(channel: ChannelLedger, ledger: Ledger): Generator<string> {
  const owed = [...channel.messages()].filter((message) => isOwed(message, channel, ledger));
  for (const reader of channel.parties.values()) {
    const received = new Set(reader.deliveries.map((delivery) => channel.messageOf(delivery)));
    const tenures = reader.read.map((tenure, index) => ({
      from: tenure.grant.at,
      through: lastSequenceOwed(reader, tenure, reader.read[index + 1]),
    }));
    for (const message of owed) {
      const [send] = message.answers;
      if (received.has(message) || send.sender === reader.name) continue;
      const { sequence = Infinity } = message;
      if (tenures.some(({ from, through }) => send.startedAt > from && sequence <= through)) {
        yield `${reader.name} never got ${describe(send)} (${send.status}, sequence ${sequence})`;
      }
    }
  }
}

function isOwed(message: Message, channel: ChannelLedger, ledger: Ledger): boolean {
  if (message.sequence !== undefined) return true;
  const [{ id = '', sender, status, startedAt }] = message.answers;
  if (!isConfirmed(message) || ledger.rejected.has(id)) return false;
  // The right to write is checked again when a queued message has its turn.
  const mayHaveLostRight = channel.party(sender).write.some(({ revocation }, index, tenures) => {
    return revocation !== undefined && (tenures[index + 1]?.grant.at ?? Infinity) > startedAt;
  });
  return status !== 'queued' || !mayHaveLostRight;
}

/** A revocation discards the backlog, but leaves no hole in what came before it. */
function lastSequenceOwed(reader: Party, { revocation }: Tenure, next: Tenure | undefined): number {
  if (!revocation) return Infinity;
  const until = next?.grant.startedAt ?? Infinity;
  return reader.deliveries.reduce(
    (last, { at, sequence }) => (at < until ? Math.max(last, sequence) : last),
    0,
  );
}
