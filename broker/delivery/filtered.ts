import type { Reader, RegistryView } from '../../admin-service/registry/view.js';
import type { Refusal } from '../../extensions/filtering/task.js';
import { type Batch, messageId } from '../../sdk/protocol/batch.js';
import { postNotices } from '../journal/notices.js';
import type { Cursor } from './cursor.js';
import { addresseeOf, type Part, recordNonDeliveries } from './non-deliveries.js';

const tellAgainMs = 3_600_000;
const filterOf = { owner: "the owner's filter", subscriber: "the recipient's filter" };

/** Settles the messages that one round of filtering has refused, and reports those that it could not judge. */
export class Filtered {
  private readonly byReason = new Map<string, Part[]>();

  constructor(
    private readonly view: RegistryView,
    private readonly reader: Reader,
    private readonly cursor: Cursor,
  ) {}

  /** The sender sees the reason, so that does not say what the filter asks for. */
  refuse(batch: Batch, index: number, { refusedBy, fault }: Refusal): void {
    const sequence = batch.sequence + index;
    const how = fault === undefined ? 'Left out' : 'Could not be judged';
    const when = sequence <= this.cursor.handedThrough ? ', after it had been handed out' : '';
    const reason = `${how} by ${filterOf[refusedBy]}${when}`;
    const parts = this.byReason.get(reason) ?? [];
    this.byReason.set(reason, parts);
    const last = parts.at(-1);
    if (last?.of === batch && last.range[1] === sequence - 1) last.range = [last.range[0], sequence];
    else parts.push({ of: batch, range: [sequence, sequence] });
    if (fault !== undefined)
      this.tell(refusedBy, { id: messageId(batch, index), reason: fault, outcome: 'filtered' });
  }

  holdUp(batch: Batch, index: number, reason: string): void {
    const sequence = batch.sequence + index;
    const attempts = this.cursor.failures.get(sequence)?.attempts ?? 0;
    this.cursor.failures.set(sequence, { attempts, error: `The filter failed. ${reason}` });
    for (const party of ['owner', 'subscriber'] as const)
      this.tell(party, { id: messageId(batch, index), reason, outcome: 'waiting' });
  }

  settle(): void {
    const addressee = addresseeOf(this.view, this.reader);
    for (const [reason, parts] of this.byReason) {
      const ranges = parts.map(({ range }) => range);
      this.cursor.settle(ranges, (sql) =>
        recordNonDeliveries(sql, addressee, parts, { status: 'filtered', reason }),
      );
    }
  }

  private tell(
    party: Refusal['refusedBy'],
    fault: { id: string; reason: string; outcome: 'filtered' | 'waiting' },
  ): void {
    const toldAt = this.cursor.screening?.toldAt ?? {};
    const topic = `${party} ${fault.outcome}`;
    if (Date.now() - (toldAt[topic] ?? 0) < tellAgainMs) return;
    toldAt[topic] = Date.now();
    const { channel, member } = addresseeOf(this.view, this.reader);
    const memberId =
      party === 'owner' ? this.view.channel(this.reader.channelId).ownerId : this.reader.memberId;
    const notice = {
      type: 'quayside.subscription.filter-failed',
      body: { channel, member, ...fault },
    } as const;
    this.cursor.settle([], (sql) => postNotices(sql, [{ to: { memberId }, notice }]));
  }
}
