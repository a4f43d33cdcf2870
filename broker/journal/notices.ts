import type { Sql } from '../../platform/database.js';
import { messageId } from '../../sdk/protocol/batch.js';
import type { Header } from '../../sdk/protocol/header.js';
import { idsPerNotice, type Notice, noticeSender } from '../../sdk/protocol/notices.js';
import { loneStream } from './identity.js';
import { insertPending, pendingTopic, type Waiting } from './pending.js';

export interface Posting {
  to: { memberId: number } | { channelId: number };
  notice: Notice;
  /** For a notice that is the answer to a request. */
  labels?: Pick<Header, 'correlationId' | 'reply'>;
  /** For a notice that may yet be called off, by the id that its stream gives it. */
  postponed?: { stream: string; seconds: number };
}

/** Sends notices if the transaction commits. Those for a member without a mailbox are left out. */
export async function postNotices(sql: Sql, postings: Posting[]): Promise<void> {
  if (postings.length === 0) return;
  const mailboxes = await sql.query<{ senderId: number; memberId: number | null; channelId: number | null }>(
    `SELECT gateway.id AS "senderId", owner_id AS "memberId", channels.id AS "channelId"
     FROM members AS gateway
       LEFT JOIN channels ON owner_id = ANY ($1) AND kind = 'mailbox' AND channels.ended_at IS NULL
     WHERE gateway.key = '${noticeSender}' AND gateway.ended_at IS NULL`,
    [postings.flatMap(({ to }) => ('memberId' in to ? [to.memberId] : []))],
  );
  const waiting = postings.flatMap(({ to, notice, labels, postponed }): Waiting[] => {
    const channelId =
      'channelId' in to ? to.channelId : mailboxes.find((box) => box.memberId === to.memberId)?.channelId;
    if (!channelId || !mailboxes[0]) return [];
    const bodies = Buffer.from(JSON.stringify(notice.body));
    const stamps = {
      senderId: mailboxes[0].senderId,
      sentAt: Date.now(),
      stream: postponed?.stream ?? loneStream(),
    };
    const headers = [{ contentType: 'application/json', type: notice.type, ...labels }];
    const batch = { ...stamps, number: 0, headers, sizes: [bodies.length], bodies };
    return [{ channelId, batch, approved: true, dueInSeconds: postponed?.seconds ?? 0 }];
  });
  await insertPending(sql, waiting);
}

/** Calls off postponed notices, or sends them now. */
export async function resolvePostponed(sql: Sql, streams: string[], fate: 'cancel' | 'send'): Promise<void> {
  if (streams.length === 0) return;
  const postponed = 'message_id = ANY ($1) AND due_at > now()';
  await sql.query(
    fate === 'cancel'
      ? `DELETE FROM pending WHERE ${postponed}`
      : `UPDATE pending SET due_at = now() WHERE ${postponed} RETURNING pg_notify('${pendingTopic}', '')`,
    [streams.map((stream) => messageId({ stream, number: 0, headers: [] }))],
  );
}

/** Counts messages by their sender, for one notice to each. */
export class Tally {
  private readonly senders = new Map<number, { count: number; ids: string[] }>();

  add(senderId: number, ids: string[], count = ids.length): void {
    const tally = this.senders.get(senderId) ?? { count: 0, ids: [] };
    this.senders.set(senderId, tally);
    tally.count += count;
    tally.ids.push(...ids.slice(0, idsPerNotice - tally.ids.length));
  }

  /** For when only some of a sender's messages were added one by one. */
  setCount(senderId: number, count: number): void {
    this.senders.set(senderId, { count, ids: this.senders.get(senderId)?.ids ?? [] });
  }

  postings(write: (about: { count: number; ids: string[] }) => Notice): Posting[] {
    return [...this.senders].map(([memberId, about]) => ({ to: { memberId }, notice: write(about) }));
  }
}
