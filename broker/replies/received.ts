import { LRUCache } from 'lru-cache';
import { type Batch, headerAt, messageId } from '../../sdk/protocol/batch.js';
import type { Header } from '../../sdk/protocol/header.js';
import type { Core } from '../core.js';
import { isRecipient } from '../delivery/sight.js';
import { findMessage } from '../journal/lookup.js';

/** A request, or a reply in a conversation, that a member has received and so may answer. */
export interface Answerable extends Pick<Header, 'correlationId' | 'request'> {
  senderId: number;
}

/** By id. */
export type Answerables = ReadonlyMap<string, Answerable>;

/** Who may reply to what. It remembers the requests that this gateway has handed out, and asks the journal about others. */
export class Received {
  private readonly recent = new LRUCache<string, Answerable & { readerId: number }>({
    maxSize: 50_000,
    sizeCalculation: () => 1,
  });

  constructor(private readonly core: Core) {}

  note(memberId: number, readerId: number, batches: Batch[]): void {
    for (const batch of batches) {
      batch.headers.forEach(({ correlationId, request }, index) => {
        if (!request) return;
        const answerable = { senderId: batch.senderId, readerId, correlationId, request };
        this.recent.set(`${memberId} ${messageId(batch, index)}`, answerable);
      });
    }
  }

  /** For a request that has been answered, and will hardly be asked about again. */
  forget(memberId: number, id: string): void {
    this.recent.delete(`${memberId} ${id}`);
  }

  /** Those of the messages that the member may answer. */
  async find(memberId: number, ids: string[]): Promise<Answerables> {
    const found = new Map<string, Answerable>();
    for (const id of new Set(ids)) {
      const known = this.recent.get(`${memberId} ${id}`);
      const answerable =
        known && this.core.view.reader(known.readerId) ? known : await this.lookUp(memberId, id);
      if (answerable) found.set(id, answerable);
    }
    return found;
  }

  private async lookUp(memberId: number, id: string): Promise<Answerable | undefined> {
    const { core } = this;
    const found = await findMessage(core.database, id);
    if (!found) return undefined;
    const { channelId, senderId, status } = found.entry;
    const { correlationId, request, reply } = headerAt(found.entry, found.index);
    if (!request && !reply) return undefined;
    await core.view.catchUp();
    const hasReceived =
      status === 'relayed'
        ? core.view.channel(channelId).ownerId === memberId
        : await isRecipient(core, memberId, found);
    return hasReceived ? { senderId, correlationId, request } : undefined;
  }
}

/** The ids of the messages that some headers, which nobody has checked yet, claim to answer. */
export function idsAnswered(headers: readonly (Header | null)[]): string[] {
  const ids: string[] = [];
  for (const header of headers) {
    const id: unknown = header?.reply?.copy ?? header?.reply?.to;
    if (typeof id === 'string') ids.push(id);
  }
  return ids;
}
