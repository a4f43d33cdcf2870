import { LRUCache } from 'lru-cache';
import type { Reader } from '../../admin-service/registry/view.js';
import { within } from '../../sdk/protocol/waiting.js';
import type { GatewayAddress } from '../cluster/presence.js';
import type { Core } from '../core.js';

/** For this long, another gateway's word that it has a provider is used without asking again. */
const trustedMs = 250;
const answerMs = 300;

/** Says which of some readers would get a request at once. */
type Informant = (readerIds: number[]) => Promise<Iterable<number>>;

/** Which readers have somebody receiving, here or on another gateway. It is all in memory, and asked only for requests. */
export class Providers {
  private readonly receivers = new Map<number, number>();
  private readonly expected = new LRUCache<number, true>({ maxSize: 100_000, sizeCalculation: () => 1 });
  private readonly elsewhere = new LRUCache<number, true>({ max: 10_000, ttl: trustedMs });
  private readonly informants: Informant[] = [];

  constructor(private readonly core: Core) {
    core.peers.handle('providers', (readerIds: number[]) => readerIds.filter((id) => this.isHere(id)));
  }

  /** Counts a receiver, until the function that is returned is called. */
  attend(readerId: number): () => void {
    this.expected.delete(readerId);
    this.receivers.set(readerId, (this.receivers.get(readerId) ?? 0) + 1);
    return () => {
      const left = (this.receivers.get(readerId) ?? 0) - 1;
      if (left > 0) this.receivers.set(readerId, left);
      else this.receivers.delete(readerId);
    };
  }

  /** Counts a receiver that is between two calls. */
  expect(readerId: number, forMs: number): void {
    this.expected.set(readerId, true, { ttl: Math.ceil(forMs) });
  }

  /** For a door whose receivers hold no connection. */
  consult(informant: Informant): void {
    this.informants.push(informant);
  }

  /** The ids of those readers that have a provider. */
  async among(readers: readonly Reader[]): Promise<Set<number>> {
    const ids = readers.filter(({ paused }) => !paused).map(({ readerId }) => readerId);
    const found = new Set(ids.filter((id) => this.isHere(id) || this.elsewhere.has(id)));
    const unknown = ids.filter((id) => !found.has(id));
    if (unknown.length === 0) return found;
    const answers = await Promise.all([
      this.askGateways(unknown),
      ...this.informants.map((ask) => ask(unknown)),
    ]);
    for (const id of answers.flatMap((answer) => [...answer])) {
      found.add(id);
      this.elsewhere.set(id, true);
    }
    return found;
  }

  private isHere(readerId: number): boolean {
    return this.receivers.has(readerId) || this.expected.has(readerId);
  }

  /** A gateway that does not answer may have died with providers that are about to come back, so they all count. */
  private async askGateways(readerIds: number[]): Promise<number[]> {
    const { database, peers, presence } = this.core;
    const gateways = await database.query<GatewayAddress>(
      'SELECT id, address FROM live_gateways WHERE id <> $1',
      [presence.self.id],
    );
    const inDoubt = (): number[] => readerIds;
    const asking = gateways.map((gateway) =>
      within(answerMs, peers.call<number[]>(gateway, 'providers', readerIds).catch(inDoubt), inDoubt),
    );
    return (await Promise.all(asking)).flat();
  }
}
