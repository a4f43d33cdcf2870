import { setTimeout as delay } from 'node:timers/promises';
import { passingEntitlements } from './cast.js';
import type { Deployment, WiredGateway } from './deployment.js';
import type { Owner } from './owner.js';
import type { ReceiverProcess } from './receiver-process.js';

export interface Fault {
  name: string;
  /** Two faults with one target never overlap. */
  target: string;
  inject(): unknown;
  /** Absent if the fault is over at once. */
  repair?(): unknown;
}

type Breakable = Record<'start' | 'kill' | 'freeze' | 'thaw', () => unknown>;

const startAttempts = 30;

/** Every fault that can be injected. */
export function listFaults(
  { gateways, servers }: Deployment,
  receivers: ReceiverProcess[],
  owner: Owner,
): Fault[] {
  return [
    ...gateways.flatMap(({ name, process }) => processFaults('gateway', name, process)),
    ...receivers.flatMap((receiver) => processFaults('receiver', receiver.settings.role.instance, receiver)),
    ...servers.rabbitmq.flatMap((node, index) =>
      processFaults('RabbitMQ node', `rabbitmq-${index + 1}`, node),
    ),
    ...processFaults('PostgreSQL', 'postgres', servers.postgres),
    ...gateways.flatMap(wireFaults),
    ...passingEntitlements.map((entitlement) => ({
      name: `revoke the right to ${entitlement.right}`,
      target: `${entitlement.member} in ${entitlement.channel}`,
      inject: () => owner.change('revocation', entitlement),
      repair: () => owner.change('grant', entitlement),
    })),
  ];
}

function processFaults(what: string, target: string, process: Breakable): Fault[] {
  return [
    { name: `kill ${what}`, target, inject: () => process.kill(), repair: () => restart(process) },
    { name: `freeze ${what}`, target, inject: () => process.freeze(), repair: () => process.thaw() },
  ];
}

function wireFaults({ name, wires }: WiredGateway): Fault[] {
  return Object.entries(wires).flatMap(([peer, group]) => [
    {
      name: `cut ${peer} link`,
      target: `${name}, open ${peer} connections`,
      inject: () => group.forEach((wire) => wire.cut()),
    },
    {
      name: `black-hole ${peer} link`,
      target: `${name}, ${peer} link`,
      inject: () => group.forEach((wire) => wire.blackHole()),
      repair: () => group.forEach((wire) => wire.restore()),
    },
  ]);
}

/** As a supervisor would: a gateway, for one, does not start while PostgreSQL is away. */
async function restart(process: Breakable): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await process.start();
      return;
    } catch (error) {
      if (attempt === startAttempts) throw error;
      await delay(1000);
    }
  }
}
