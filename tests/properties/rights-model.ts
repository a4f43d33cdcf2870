import type { Right } from '../../sdk/index.js';

export type Moderation = 'owner' | 'none';

interface Subscription {
  right: Right;
  moderation: Moderation;
  unread: string[];
}

interface Waiting {
  body: string;
  sender: string;
  isApproved: boolean;
}

/** The rules of one channel. Each change returns `done`, the status of a message, or the code of the refusal. */
export class ChannelModel {
  moderation: Moderation = 'owner';
  readonly subscriptions = new Map<string, Subscription>();
  waiting: Waiting[] = [];

  constructor(
    public owner: string,
    readonly isCollecting: boolean,
  ) {
    if (isCollecting) this.grant(owner, owner, { right: 'read' }, false);
  }

  get held() {
    return this.waiting.filter(({ isApproved }) => !isApproved);
  }

  grant(actor: string, member: string, terms: { right?: Right; moderation?: Moderation }, force: boolean) {
    if (actor !== this.owner) return 'forbidden';
    const mayRead = !this.isCollecting || member === this.owner;
    const fresh: Subscription = { right: mayRead ? 'read' : 'write', moderation: 'owner', unread: [] };
    const next = { ...(this.subscriptions.get(member) ?? fresh), ...terms };
    if (next.right !== 'write' && !mayRead) return 'conflict';
    if (next.right === 'write' && next.unread.length > 0 && !force) return 'undelivered_messages';
    this.subscriptions.set(member, next.right === 'write' ? { ...next, unread: [] } : next);
    return 'done';
  }

  unsubscribe(actor: string, member: string, force: boolean) {
    if (actor !== this.owner && actor !== member) return 'forbidden';
    if (!this.subscriptions.has(member)) return 'not_found';
    if (this.unreadBy(member).length > 0 && !force) return 'undelivered_messages';
    this.subscriptions.delete(member);
    return 'done';
  }

  /** The reading of a collecting channel goes with its ownership. */
  handOver(actor: string, heir: string, force: boolean) {
    if (actor !== this.owner) return 'forbidden';
    if (heir === actor) return 'done';
    if (this.isCollecting && this.unsubscribe(actor, actor, force) === 'undelivered_messages') {
      return 'undelivered_messages';
    }
    this.owner = heir;
    return this.isCollecting ? this.grant(heir, heir, { right: 'read' }, false) : 'done';
  }

  moderate(actor: string, moderation: Moderation) {
    if (actor !== this.owner) return 'forbidden';
    this.moderation = moderation;
    return 'done';
  }

  send(sender: string, body: string) {
    const subscription = this.subscriptions.get(sender);
    if (sender !== this.owner && (subscription?.right ?? 'read') === 'read') return 'forbidden';
    if (this.readersOf(sender).length === 0) return 'rejected';
    const isApproved =
      sender === this.owner || this.moderation === 'none' || subscription?.moderation === 'none';
    this.waiting.push({ body, sender, isApproved });
    this.release();
    return this.waiting.some((message) => message.body === body) ? 'held' : 'published';
  }

  decide(actor: string, message: Waiting, verdict: 'approve' | 'reject') {
    if (actor !== this.owner) return 'forbidden';
    if (verdict === 'approve') message.isApproved = true;
    else this.waiting = this.waiting.filter((other) => other !== message);
    this.release();
    return 'done';
  }

  mayRead(member: string) {
    return (this.subscriptions.get(member)?.right ?? 'write') !== 'write';
  }

  unreadBy(member: string) {
    return this.subscriptions.get(member)?.unread ?? [];
  }

  private readersOf(sender: string) {
    return [...this.subscriptions.keys()].filter((member) => member !== sender && this.mayRead(member));
  }

  /** Publishes what is approved and has no earlier message of its sender before it. */
  private release() {
    const remaining: Waiting[] = [];
    for (const message of this.waiting) {
      if (!message.isApproved || remaining.some(({ sender }) => sender === message.sender))
        remaining.push(message);
      else for (const reader of this.readersOf(message.sender)) this.unreadBy(reader).push(message.body);
    }
    this.waiting = remaining;
  }
}
