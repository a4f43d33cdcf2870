import { LRUCache } from 'lru-cache';
import { coalesce } from '../../../../sdk/protocol/waiting.js';
import type { DoorServices } from '../../services.js';
import { type Arrival, storeArrivals, type Storing } from './arrivals.js';
import { forward, type Verdict } from './forwarding.js';
import type { Party, Sequence } from './sequence.js';

/** Lets the messages of one sequence that come to this gateway together share a commit, and a batch at intake. */
export class Desk {
  private arrivals: Arrival[] = [];
  private readonly storing: () => Promise<Storing>;
  private forwarding: (() => Promise<Map<number, Verdict>>) | undefined;

  constructor(
    private readonly services: DoorServices,
    party: Party,
    id: string,
  ) {
    this.storing = coalesce(() => storeArrivals(services.database, party, id, this.arrivals.splice(0)));
  }

  store(arrival: Arrival): Promise<Storing> {
    this.arrivals.push(arrival);
    return this.storing();
  }

  /** If this fails, the messages stay stored, and upkeep goes on with them. */
  forward(sequence: Sequence): Promise<Map<number, Verdict>> {
    this.forwarding ??= coalesce(() => forward(this.services, sequence));
    return this.forwarding();
  }
}

/** A desk keeps nothing between calls, so any may be dropped, and a sequence may have one on each gateway. */
export function openDesks(services: DoorServices): (party: Party, id: string) => Desk {
  const desks = new LRUCache<string, Desk>({ max: 1000 });
  return (party, id) => {
    const key = JSON.stringify([party.memberId, party.actingMemberId, party.channelId, id]);
    const desk = desks.get(key) ?? new Desk(services, party, id);
    desks.set(key, desk);
    return desk;
  };
}
