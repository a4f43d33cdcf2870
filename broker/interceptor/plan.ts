import type { Chain } from '../../admin-service/extensions/chains.js';
import type { Channel } from '../../admin-service/registry/entities.js';
import type { Reader } from '../../admin-service/registry/view.js';
import type { Recorded } from '../../extensions/built-in.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { isAddressedTo } from '../delivery/entitlement.js';
import { type Entry, idsOf, rejection, sliceOutcome } from '../journal/entry.js';
import type { Posting } from '../journal/notices.js';
import type { Terms, Waiting } from '../journal/pending.js';
import { recordedAs } from '../journal/recording.js';
import type { Aftermath } from './aftermath.js';
import type { Head } from './head.js';
import type { Run } from './ruling.js';
import { PlannedNotices } from './planned-notices.js';

/** One version of a channel, with all that decides what becomes of its messages. */
export interface Situation {
  channel: Channel;
  readers: readonly Reader[];
  /** Has those of them that have a provider, if the round has a request that needs one. */
  providers: ReadonlySet<number>;
  chain: Chain;
  /** Whether a queue on its path cannot be trusted with the only copy of a message. */
  isOnProbation: boolean;
}

/**
 * Where a run comes from: the owner queue, with the list of notices that are needless if its sender gets the verdict
 * directly; or pending rows, which are `isNew` if the journal has nothing about them yet.
 */
export type Origin = { postponed: string[] } | { positions: number[]; isNew: boolean };

/**
 * What one journal commit will do to one channel, under one version of its rights.
 * Nothing outside it changes until the commit has succeeded, so a plan can be thrown away.
 */
export class ChannelPlan {
  readonly channel: Channel;
  readonly chain: Chain;
  readonly entries: Entry[] = [];
  /** For the extensions that keep a record. */
  readonly recorded: Recorded[] = [];
  readonly waiting: Waiting[] = [];
  /** Pending rows with the sequence that each now has, or null for those that go. */
  readonly released: { position: number; sequence: number | null }[] = [];
  /** For the fan-out exchange, in order. */
  readonly publications: Batch[] = [];
  readonly relayed: Batch[] = [];
  readonly waitingSenders: Set<number>;
  /** Senders of whom this plan leaves a message to the owner. */
  readonly undecidedSenders = new Set<number>();
  lastSequence: number;
  private readonly notices: PlannedNotices;

  constructor(
    readonly head: Head,
    private readonly situation: Situation,
    readonly aftermath: Aftermath,
  ) {
    this.channel = situation.channel;
    this.chain = situation.chain;
    this.notices = new PlannedNotices(this.channel);
    this.lastSequence = head.lastSequence;
    this.waitingSenders = new Set(head.waitingSenders);
  }

  get postings(): Posting[] {
    return [...this.notices.postings, ...this.aftermath.postings];
  }

  /** Why messages cannot be published as things stand, whoever sent them and whatever they hold. */
  obstacle(batch: Batch): Outcome | undefined {
    if (this.channel.endedAt) return rejection(1, 'channel', 'The channel was destroyed');
    const reason = this.chain.mayTake && batch.redrivenTo === undefined ? undefined : this.whyUnread(batch);
    return reason === undefined ? undefined : rejection(1, 'readers', reason);
  }

  whyUnread(batch: Batch): string | undefined {
    const isKept = this.chain.traits.keepsSeconds !== undefined && batch.redrivenTo === undefined;
    if (this.channel.allowUnread || isKept || this.countRecipients(batch) > 0) return undefined;
    return `Nobody could read the message: no other member has the right to read ${this.channel.name}`;
  }

  /** The ids of the readers that a batch would go to: all of them, or those that have a provider. */
  recipientsOf(batch: Batch, which: 'all' | 'providers'): number[] {
    const { readers, providers } = this.situation;
    return readers
      .filter((reader) => isAddressedTo(reader, batch) && (which === 'all' || providers.has(reader.readerId)))
      .map(({ readerId }) => readerId);
  }

  /** Adds a run's fate to the plan, and returns its entry in the journal. */
  enter(run: Run, origin: Origin): Entry {
    const { fate, revised, received } = run;
    const first = this.lastSequence + 1;
    const { senderId, stream, number, sentAt, headers, redrivenTo } = revised;
    const isArrival = 'postponed' in origin;
    const verdict = { isArrival, status: fate.status, outcome: this.carryOut(run, origin) };
    const entry: Entry = {
      channelId: this.channel.id,
      senderId,
      stream,
      number,
      sentAt,
      headers,
      redrivenTo,
      ...verdict,
    };
    if (fate.status === 'published') this.keep(entry, run);
    if (fate.status === 'relayed') entry.kept = this.relayed.at(-1);
    this.entries.push(entry);
    if (!isArrival) {
      origin.positions.forEach((position, index) =>
        this.released.push({ position, sequence: fate.status === 'published' ? first + index : null }),
      );
    }
    if (this.chain.recorders.length > 0) {
      this.recorded.push({
        ...recordedAs(entry, revised.sender),
        ...('terms' in fate && { by: fate.terms.heldBy, reason: fate.terms.reason }),
        received: isArrival || origin.isNew ? received : undefined,
        published: fate.status === 'published' ? revised : undefined,
        changed: revised.bodies === received.bodies ? undefined : revised,
        mayBePlaintext: this.chain.traits.sealsBodies && 'outcome' in fate,
      });
    }
    return entry;
  }

  private carryOut({ fate, revised: batch }: Run, origin: Origin): Outcome {
    const count = batch.sizes.length;
    if ('outcome' in fate) {
      const outcome = sliceOutcome(fate.outcome, 0, count);
      if (fate.status !== 'absorbed') this.notices.rejected(batch, outcome, origin, fate.alsoTell);
      if (fate.status !== 'repeat') this.notices.unanswered(batch, outcome, origin);
      return outcome;
    }
    if ('terms' in fate) {
      this.hold(batch, fate.terms, origin, fate.hasFailed);
      return { count, status: fate.status };
    }
    if (fate.status === 'relayed') {
      this.relayed.push(numberedAs(batch, 0));
      return { count, status: fate.status };
    }
    const sequence = this.lastSequence + 1;
    this.lastSequence += count;
    this.publications.push(numberedAs(batch, sequence));
    return { count, status: 'published', sequence, recipients: this.countRecipients(batch) };
  }

  /** After a crash, the same bytes must go out again: the journal keeps those that nothing else could supply. */
  private keep(entry: Entry, { received, revised }: Run): void {
    const isIrreplaceable = entry.isArrival ? revised.bodies !== received.bodies : revised !== received;
    entry.keepSeconds = entry.redrivenTo === undefined ? this.chain.traits.keepsSeconds : undefined;
    if (isIrreplaceable || this.situation.isOnProbation || entry.keepSeconds !== undefined)
      entry.kept = this.publications.at(-1);
  }

  private hold(batch: Batch, terms: Terms, origin: Origin, hasFailed = false): void {
    const positions = 'positions' in origin ? origin.positions : undefined;
    this.waiting.push({ channelId: this.channel.id, batch, ...terms, positions });
    if (hasFailed) {
      this.aftermath.fail({ by: terms.heldBy ?? '', reason: terms.reason ?? '' }, idsOf(batch));
    } else if (!terms.approved) {
      this.notices.held(batch);
    }
  }

  private countRecipients(batch: Batch): number {
    let count = 0;
    for (const reader of this.situation.readers) if (isAddressedTo(reader, batch)) count++;
    return count;
  }
}

/** Leaves behind what only the owner queue needed. */
export function numberedAs(batch: Batch, sequence: number): Batch {
  const { sender, senderId, sentAt, stream, number, redrivenTo, headers, sizes, bodies } = batch;
  return { sender, senderId, sentAt, stream, number, sequence, redrivenTo, headers, sizes, bodies };
}
