import { unavailable } from '../../protocol/errors.js';
import { ignore } from '../../protocol/waiting.js';
import type { Carried, Carrier } from './carrier.js';
import type { Claim, Claims, Settlement } from './claims.js';
import type { Result } from './dispatch.js';
import { type SetAside, verdictOn } from './set-aside.js';

const inDoubt = {
  status: 'in_doubt',
  reason:
    'It may have been sent already: the database is a restored one or a copy, or the gateway no longer remembers',
} as const;

/** What the shifts of one relay share. */
export interface Relaying {
  carrier: Carrier;
  claims: Claims;
  onSetAside: (row: SetAside) => void;
  /** Whether to begin another claim. */
  mayGoOn(): boolean;
}

/**
 * Relays one channel while it has rows. A claim is sent only once every row of the one before has its outcome, which
 * is what keeps the order; meanwhile the one before is settled, and the next is read. Returns whether there were any
 * rows, and throws if some are left without an outcome.
 */
export async function runShift(relaying: Relaying, channel: string): Promise<boolean> {
  const { carrier, claims } = relaying;
  const take = async (begun: Claim[]): Promise<Claim | undefined> =>
    claims.take(channel, begun, await carrier.needsKeyedClaims(channel));

  let claim = await take([]);
  if (!claim) return false;
  let settled = Promise.resolve();
  let next: Promise<Claim | undefined> | undefined;
  try {
    while (claim) {
      const current: Claim = claim;
      // What is found out about an inherited claim bears on the rows behind it.
      const looksAhead = current.origin === 'own' && relaying.mayGoOn();
      next = settled.then(() => (looksAhead ? take([current]) : undefined));
      next.catch(ignore);
      const carried = await carry(relaying, current);
      const settlement = settlementOf(current, carried);
      settled = settle(relaying, current, settlement);
      settled.catch(ignore);
      if (settlement.undecided.length > 0) throw await faultAmong(carrier, carried.results);
      claim = await next;
    }
    return true;
  } finally {
    await next?.catch(ignore);
    await settled;
  }
}

async function carry({ carrier, claims }: Relaying, claim: Claim): Promise<Carried> {
  const isDoubtful = claim.origin === 'doubtful' || Date.now() > claim.lapsesAt;
  const carried = isDoubtful ? { results: [], isInDoubt: true } : await carrier.carry(claim);
  if (carried.isInDoubt) await claims.doubt(claim);
  return carried;
}

function settlementOf({ channel, rows }: Claim, { results, isInDoubt }: Carried): Settlement {
  const settlement: Settlement = { undecided: [], setAside: [] };
  rows.forEach(({ id: rowId }, index) => {
    const verdict = isInDoubt && index >= results.length ? inDoubt : verdictOn(results[index]);
    if (verdict === 'undecided') settlement.undecided.push(rowId);
    else if (verdict !== 'published') settlement.setAside.push({ rowId, channel, ...verdict });
  });
  return settlement;
}

async function settle(relaying: Relaying, claim: Claim, settlement: Settlement): Promise<void> {
  for (const row of await relaying.claims.settle(claim, settlement)) {
    if (row.status !== 'held') relaying.onSetAside(row);
  }
}

async function faultAmong(carrier: Carrier, results: Result[]): Promise<Error> {
  const last = results.findLast((result) => verdictOn(result) === 'undecided');
  if (last instanceof Error) return last;
  if (last) await carrier.awaitVerdict(last.id);
  return unavailable('The gateway has queued the messages, and its verdict is late');
}
