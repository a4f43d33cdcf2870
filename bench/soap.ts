import { Pool } from 'undici';
import { KiB } from '../sdk/protocol/limits.js';
import { envelopeNamespaces } from '../sdk/protocol/soap.js';
import { printTable, type Row } from './comparison.js';
import type { Installation } from './installation.js';
import { newChannel, newMember, password } from './quayside.js';
import { basic } from './sequence-source.js';
import type { Contender } from './workload.js';

const rows: Row[] = [
  { title: '1 KiB, 100 connections', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 100 } },
  { title: '1 KiB, one at a time', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 1 } },
];

const [opening, closing] = ['<document xmlns="urn:bench">', '</document>'];

/** The same documents in envelopes and without, which shows what SOAP adds to the cost of HTTP. */
export function compareSoap(
  installation: Installation,
  options: { rounds: number; only: string },
): Promise<void> {
  const envelope = (document: string): string =>
    `<s:Envelope xmlns:s="${envelopeNamespaces['1.1']}"><s:Body>${document}</s:Body></s:Envelope>`;
  const contenders = [
    posting(installation, 'SOAP', 'soap', envelope),
    posting(installation, 'plain HTTP', 'messages', (document) => document),
  ];
  return printTable('work', contenders, rows, options);
}

/** The owner posts each body as base64 in an XML document, with HTTP Basic. One subscriber reads with the SDK. */
function posting(
  installation: Installation,
  name: string,
  door: string,
  wrap: (document: string) => string,
): Contender {
  return {
    name,
    async open({ onMessage }) {
      const [owner, reader] = [await newMember(installation), await newMember(installation)];
      const channel = await newChannel(owner, [reader]);
      const take = inTurn((body) => onMessage(0, body));
      await reader.receive(channel, ({ body }) =>
        take(Buffer.from(body.toString('latin1', opening.length, body.length - closing.length), 'base64')),
      );
      const pool = new Pool(installation.gateway.url);
      const path = `/v1/channels/${channel}/${door}`;
      const headers = { authorization: basic(owner.member, password), 'content-type': 'text/xml' };
      const post = async (body: Buffer): Promise<void> => {
        const document = wrap(opening + body.toString('base64') + closing);
        const answer = await pool.request({ method: 'POST', path, headers, body: document });
        const text = await answer.body.text();
        if (answer.statusCode >= 300) throw new Error(`${name}: ${text}`);
      };
      // Checking a password is slow the first time, which a hundred posts must not all be.
      await (await pool.request({ method: 'GET', path: '/v1/sessions/current', headers })).body.dump();
      return {
        send: post,
        async close() {
          await Promise.all([reader.close(), pool.close()]);
          await owner.channels.destroy(channel);
          await owner.close();
        },
      };
    },
  };
}

/** Posts that are under way together have no order, so bodies are put back in that of their numbers. */
function inTurn(deliver: (body: Buffer) => void): (body: Buffer) => void {
  const early = new Map<number, Buffer>();
  let next = 0;
  return (body) => {
    const number = body.readUInt32BE();
    // A duplicate goes on at once, to fail the run.
    if (number < next || early.has(number)) deliver(body);
    else early.set(number, body);
    for (let due = early.get(next); due; due = early.get(next)) {
      early.delete(next++);
      deliver(due);
    }
  };
}
