import type { Door, Fault } from './history.js';
import { ensure, type Ledger, type Tenure } from './ledger.js';

/** One sender's messages to one subscriber. Unless it ends at a webhook, it counts as `http` if either of them uses plain HTTP. */
interface Flow {
  name: string;
  door: Door | 'webhook';
  arrivals: { sentAt: number; at: number }[];
}

/** Seconds until the slowest flow had delivered a message that was sent after a given moment. */
export interface Resumption {
  seconds: number;
  flow: string;
}

export interface Recovery {
  fault: Fault;
  sdk: Resumption;
  http: Resumption;
  webhook: Resumption;
  afterRepair: Resumption;
}

export function recoveries(ledger: Ledger): Recovery[] {
  const flows = steadyFlows(ledger);
  const through = (wanted: Flow['door']): Flow[] => flows.filter(({ door }) => door === wanted);
  return ledger.faults.map((fault) => ({
    fault,
    sdk: resumption(through('sdk'), fault.startedAt),
    http: resumption(through('http'), fault.startedAt),
    webhook: resumption(through('webhook'), fault.startedAt),
    afterRepair: resumption(flows, fault.at),
  }));
}

function resumption(flows: Flow[], from: number): Resumption {
  let slowest = { seconds: 0, flow: '' };
  for (const { name, arrivals } of flows) {
    const seconds = ((arrivals.find(({ sentAt }) => sentAt > from)?.at ?? Infinity) - from) / 1000;
    if (seconds > slowest.seconds) slowest = { seconds, flow: name };
  }
  return slowest;
}

/** Flows that pause because a right was revoked say nothing about recovery. */
function steadyFlows(ledger: Ledger): Flow[] {
  const flows = new Map<string, Flow>();
  for (const channel of ledger.channels.values()) {
    for (const delivery of channel.deliveries()) {
      const { sender, member, askedAt, isPushed, at } = delivery;
      const send = channel.messageOf(delivery)?.answers[0];
      if (!send || !isSteady(channel.party(sender).write) || !isSteady(channel.party(member).read)) continue;
      const name = `${sender} > ${channel.name} > ${member}`;
      const pulled = askedAt === undefined ? send.door : 'http';
      const door: Flow['door'] = isPushed ? 'webhook' : pulled;
      ensure(flows, name, () => ({ name, door, arrivals: [] })).arrivals.push({ sentAt: send.startedAt, at });
    }
  }
  return [...flows.values()];
}

function isSteady(tenures: Tenure[]): boolean {
  return tenures.every(({ revocation }) => !revocation);
}
