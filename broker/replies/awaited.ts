import type { Database } from '../../platform/database.js';
import { type Batch, messageId, sliceBatch, weightOf } from '../../sdk/protocol/batch.js';
import { limits, MiB } from '../../sdk/protocol/limits.js';
import type { Collection } from '../../sdk/protocol/operations.js';
import { Bell, coalesce } from '../../sdk/protocol/waiting.js';
import { type Disposal, dispose, loadRelayed, type Relayed } from './relayed.js';

const pollMs = 1000;
/** A caller that has not called for this long has gone. One whose gateway froze is back well before. */
const absenceMs = 10_000;
/** Beyond this, the oldest replies go to their mailboxes at once. Those are of callers that have gone or stalled. */
const mostBytes = 64 * MiB;

interface Bundle extends Disposal {
  undecided: number;
  bytes: number;
}

interface Slot {
  /** By id, in the order in which they came. */
  replies: Map<string, { bundle: Bundle; index: number }>;
  bell: Bell;
  seenAt: number;
}

/** Where the callers of one lane's mailboxes collect their replies, past whatever waits in those mailboxes. */
export class AwaitedReplies {
  /** Resolves once what an earlier run of the lane left is here. */
  readonly ready: Promise<void>;
  private readonly slots = new Map<string, Slot>();
  private readonly bundles = new Set<Bundle>();
  private bytes = 0;
  private decided: Bundle[] = [];
  private readonly store = coalesce(() => dispose(this.database, this.decided.splice(0)));
  private readonly tidying = setInterval(() => this.giveUpAbsent(), pollMs);

  constructor(
    private readonly database: Database,
    lane: number,
    private readonly onFault: (error: unknown) => void,
  ) {
    this.ready = loadRelayed(database, lane).then((left) => left.forEach((relayed) => this.add(relayed)));
    this.ready.catch(onFault);
  }

  get isEmpty(): boolean {
    return this.slots.size === 0;
  }

  /** For replies that the journal has. */
  add({ channelId, batch }: Relayed): void {
    const bundle: Bundle = {
      channelId,
      batch,
      untaken: [],
      undecided: batch.sizes.length,
      bytes: weightOf(batch),
    };
    this.bundles.add(bundle);
    this.bytes += bundle.bytes;
    batch.headers.forEach(({ reply }, index) => {
      const slot = this.slotOf(channelId, reply?.address?.caller);
      slot.replies.set(messageId(batch, index), { bundle, index });
      slot.bell.ring();
    });
    for (const oldest of this.bundles) {
      if (this.bytes <= mostBytes) break;
      this.giveUp(oldest);
    }
  }

  async collect({
    channelId,
    caller,
    taken,
    declined,
    holding,
    waits,
  }: Collection & { channelId: number }): Promise<Batch[]> {
    await this.ready;
    const slot = this.slotOf(channelId, caller);
    slot.seenAt = performance.now();
    for (const id of taken) this.decide(slot, id, 'taken');
    for (const id of declined) this.decide(slot, id, 'untaken');
    const held = new Set(holding);
    const batches = offer(slot, held);
    if (batches.length > 0 || !waits) return batches;
    await slot.bell.next(pollMs);
    return offer(slot, held);
  }

  close(): void {
    clearInterval(this.tidying);
    for (const { bell } of this.slots.values()) bell.ring();
  }

  private slotOf(channelId: number, caller = ''): Slot {
    const key = `${channelId} ${caller}`;
    let slot = this.slots.get(key);
    if (!slot)
      this.slots.set(key, (slot = { replies: new Map(), bell: new Bell(), seenAt: performance.now() }));
    return slot;
  }

  private decide({ replies }: Slot, id: string, fate: 'taken' | 'untaken'): void {
    const reply = replies.get(id);
    if (!reply) return;
    const { bundle, index } = reply;
    replies.delete(id);
    if (fate === 'untaken') bundle.untaken.push(index);
    if (--bundle.undecided > 0) return;
    this.bundles.delete(bundle);
    this.bytes -= bundle.bytes;
    this.decided.push(bundle);
    this.store().catch(this.onFault);
  }

  private giveUp({ channelId, batch }: Bundle): void {
    batch.headers.forEach(({ reply }, index) =>
      this.decide(this.slotOf(channelId, reply?.address?.caller), messageId(batch, index), 'untaken'),
    );
  }

  private giveUpAbsent(): void {
    for (const [key, slot] of this.slots) {
      if (performance.now() - slot.seenAt < absenceMs) continue;
      for (const id of slot.replies.keys()) this.decide(slot, id, 'untaken');
      this.slots.delete(key);
    }
  }
}

/** Neighbours stay in one batch. */
function offer({ replies }: Slot, held: Set<string>): Batch[] {
  const runs: { batch: Batch; from: number; to: number }[] = [];
  let bytes = 0;
  for (const [id, { bundle, index }] of replies) {
    if (held.has(id)) continue;
    if (bytes > limits.parcelBytes) break;
    bytes += bundle.bytes / bundle.batch.sizes.length;
    const run = runs.at(-1);
    if (run?.batch === bundle.batch && run.to === index) run.to++;
    else runs.push({ batch: bundle.batch, from: index, to: index + 1 });
  }
  return runs.map(({ batch, from, to }) => sliceBatch(batch, from, to));
}
