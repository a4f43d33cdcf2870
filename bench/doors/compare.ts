import { KiB, MiB } from '../../sdk/protocol/limits.js';
import { printTable, type Row, type Selection } from '../comparison.js';
import type { Installation } from '../installation.js';
import { bareExpress } from '../peers/express.js';
import { quayside } from '../quayside.js';
import { inSequence, overHttp, overSoap } from './entrances.js';
import { byPolling, byWebhook } from './exits.js';

function onConnections(title: string, bodyBytes: number, count: number): Row {
  return {
    title,
    workload: { bodyBytes, subscribers: 1, inFlight: count, strands: { kind: 'senders', count } },
  };
}

export function compareHttp(installation: Installation, selection: Selection): Promise<void> {
  const contenders = [quayside(installation, { entrance: overHttp }), bareExpress()];
  return printTable('HTTP send', contenders, [onConnections('1 KiB, 100 connections', KiB, 100)], selection);
}

/** Each door in turn, with the SDK at the other end. */
export function compareDoors(installation: Installation, selection: Selection): Promise<void> {
  const contenders = [
    quayside(installation, { name: 'HTTP in', entrance: overHttp }),
    quayside(installation, { name: 'SOAP in', entrance: overSoap }),
    quayside(installation, { name: 'WS-RM in', entrance: inSequence }),
    quayside(installation, { name: 'HTTP out', exit: byPolling }),
    quayside(installation, { name: 'webhook out', exit: byWebhook }),
  ];
  const rows = [
    onConnections('1 KiB, 32 in flight', KiB, 32),
    onConnections('64 KiB, 32 in flight', 64 * KiB, 32),
    onConnections('4 MiB, 4 in flight', 4 * MiB, 4),
    onConnections('100 B, one at a time', 100, 1),
  ];
  return printTable('work', contenders, rows, { ...selection, ratios: false });
}
