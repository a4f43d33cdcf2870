import { setTimeout as delay } from 'node:timers/promises';
import { type Entitlement, mailboxOwner, moderatedChannel, unwanted } from './cast.js';
import type { Deployment } from './deployment.js';
import { HttpClient, isWorthRepeating } from './http-client.js';
import { now, type Recorder } from './recorder.js';

const held = `/v1/channels/${moderatedChannel}/held`;

/** The owner of every channel, who grants and revokes rights, and decides on held messages. */
export class Owner {
  private readonly balanced: HttpClient;
  /** A change that was given up on could take effect after a later one, so these have no proxy and no deadline. */
  private readonly direct: HttpClient[];

  constructor(
    { url, gateways }: Deployment,
    token: string,
    private readonly recorder: Recorder,
  ) {
    this.balanced = new HttpClient(url, token, 3000);
    this.direct = gateways.map(({ process }) => new HttpClient(process.url, token));
  }

  async change(kind: 'grant' | 'revocation', { channel, member, right }: Entitlement): Promise<void> {
    const startedAt = now();
    const path = `/v1/channels/${channel}/subscriptions/${member}`;
    if (kind === 'revocation') await this.insist('DELETE', `${path}?force=true`);
    else if (mailboxOwner(channel) === undefined) await this.insist('PUT', path, { right });
    const moderated = channel === moderatedChannel;
    this.recorder.record({ kind, channel, member, right, moderated, startedAt, at: now() });
  }

  async moderate(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const { status, body } = await this.balanced.call('GET', `${held}?limit=500`);
      const items = status === 200 ? (body as { items: { id: string; type: string | null }[] }).items : [];
      await this.decide(
        'rejection',
        items.filter(({ type }) => type === unwanted),
      );
      await this.decide(
        'approval',
        items.filter(({ type }) => type !== unwanted),
      );
      await delay(200);
    }
  }

  /** What fails here is still in the next list. */
  private async decide(kind: 'approval' | 'rejection', messages: { id: string }[]): Promise<void> {
    if (messages.length === 0) return;
    const ids = messages.map(({ id }) => id);
    this.recorder.record({ kind, ids, at: now() });
    await this.balanced.call('POST', `${held}/${kind === 'approval' ? 'approve' : 'reject'}`, { ids });
  }

  private async insist(method: string, path: string, content?: object): Promise<void> {
    for (let isRepeat = false; ;) {
      for (const client of this.direct) {
        const answer = await client.call(method, path, content);
        if (isWorthRepeating(answer)) isRepeat = true;
        else if (answer.status < 300 || (method === 'DELETE' && isRepeat && answer.status === 404)) return;
        else throw new Error(`${method} ${path} was answered with ${JSON.stringify(answer)}`);
      }
      await delay(200);
    }
  }
}
