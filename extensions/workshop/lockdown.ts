// Loaded first in a confined process. It takes away what Node's permission model leaves: the network and signals.
import dgram from 'node:dgram';
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import os from 'node:os';

function refuse(): never {
  throw new Error('A confined task can reach neither the network nor other processes');
}

function withdraw(owner: object, names: string[]): void {
  for (const name of names) Object.defineProperty(owner, name, { value: refuse });
}

function queriesOf(owner: object): string[] {
  return Object.getOwnPropertyNames(owner).filter((name) => /^(lookup|resolve|reverse|Resolver)/.test(name));
}

withdraw(net.Socket.prototype, ['connect']);
withdraw(net.Server.prototype, ['listen', '_listen2']);
withdraw(net, ['_createServerHandle']);
withdraw(dgram, ['createSocket', 'Socket', '_createSocketHandle']);
for (const resolver of [dns, dns.promises]) withdraw(resolver, queriesOf(resolver));
Object.assign(globalThis, { fetch: refuse });
withdraw(process, ['kill', '_kill', '_debugProcess']);
withdraw(os, ['setPriority']);
syncBuiltinESMExports();
