import type {
  Acknowledgement,
  Delivery,
  Event,
  Fault,
  Incident,
  RightChange,
  Send,
  Trail,
} from './history.js';

export interface Message {
  /** The first answer, and then those to resends. */
  answers: [Send, ...Send[]];
  /** Its place in the channel, by the first answer or delivery that gave one. */
  sequence?: number;
}

/** From one grant of a right until its revocation, if any. */
export interface Tenure {
  grant: RightChange;
  revocation?: RightChange;
}

export interface Party {
  name: string;
  read: Tenure[];
  write: Tenure[];
  /** By number. */
  sent: Map<number, Message>;
  deliveries: Delivery[];
  acknowledgements: Acknowledgement[];
}

export class ChannelLedger {
  readonly parties = new Map<string, Party>();
  /** The channel whose copies it has. */
  source: string | undefined;
  trail: Trail['published'] | undefined;

  constructor(readonly name: string) {}

  party(name: string): Party {
    const create = (): Party => ({
      name,
      read: [],
      write: [],
      sent: new Map(),
      deliveries: [],
      acknowledgements: [],
    });
    return ensure(this.parties, name, create);
  }

  messageOf({ sender, number }: Delivery): Message | undefined {
    return this.parties.get(sender)?.sent.get(number);
  }

  *messages(): Generator<Message> {
    for (const { sent } of this.parties.values()) yield* sent.values();
  }

  *deliveries(): Generator<Delivery> {
    for (const { deliveries } of this.parties.values()) yield* deliveries;
  }
}

/** A history, sorted by channel and member. Every list is in the order of time. */
export class Ledger {
  readonly channels = new Map<string, ChannelLedger>();
  readonly approvedAt = new Map<string, number>();
  readonly rejected = new Set<string>();
  readonly faults: Fault[] = [];
  readonly incidents: Incident[] = [];

  constructor(events: Event[]) {
    for (const event of events.toSorted((first, second) => first.at - second.at)) this.enter(event);
    for (const channel of this.channels.values()) {
      for (const delivery of channel.deliveries()) {
        const message = channel.messageOf(delivery);
        if (message) message.sequence ??= delivery.sequence;
      }
    }
  }

  private enter(event: Event): void {
    switch (event.kind) {
      case 'send':
        this.enterSend(event);
        break;
      case 'delivery':
        this.party(event.channel, event.member).deliveries.push(event);
        break;
      case 'acknowledgement':
        this.party(event.channel, event.member).acknowledgements.push(event);
        break;
      case 'grant':
        this.party(event.channel, event.member)[event.right].push({ grant: event });
        break;
      case 'revocation': {
        const tenure = this.party(event.channel, event.member)[event.right].at(-1);
        if (tenure) tenure.revocation ??= event;
        break;
      }
      case 'approval':
        for (const id of event.ids) ensure(this.approvedAt, id, () => event.at);
        break;
      case 'rejection':
        for (const id of event.ids) this.rejected.add(id);
        break;
      case 'fault':
        this.faults.push(event);
        break;
      case 'link':
        this.channel(event.channel).source = event.from;
        break;
      case 'trail':
        (this.channel(event.channel).trail ??= []).push(...event.published);
        break;
      case 'incident':
        this.incidents.push(event);
    }
  }

  private enterSend(send: Send): void {
    const { sent } = this.party(send.channel, send.sender);
    const message = sent.get(send.number);
    if (!message) {
      sent.set(send.number, { answers: [send], sequence: send.sequence });
      return;
    }
    message.answers.push(send);
    message.sequence ??= send.sequence;
  }

  private party(channel: string, member: string): Party {
    return this.channel(channel).party(member);
  }

  private channel(name: string): ChannelLedger {
    return ensure(this.channels, name, () => new ChannelLedger(name));
  }
}

export function isConfirmed({ answers: [{ status }] }: Message): boolean {
  return status === 'published' || status === 'held' || status === 'queued';
}

export function describe({ channel, sender, number }: Send | Delivery): string {
  return `message ${number} of ${sender} in ${channel}`;
}

export function ensure<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}
