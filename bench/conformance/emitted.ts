/* Makes a gateway say everything that it can in WS-ReliableMessaging, as a destination and as a source. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { loopback } from '../../cli/launcher/ports.js';
import type { Installation } from '../installation.js';
import { newChannel, newMember, password } from '../quayside.js';
import { type Answer, basic, SequenceSource } from '../sequence-source.js';

export interface Emitted {
  name: string;
  envelope: string;
  /** Shows that it is the envelope that was meant. */
  mark: string;
}

interface Door {
  url: string;
  member: string;
  version: '1.1' | '1.2';
}

const body = '<Note xmlns="urn:example:notes">17</Note>';

export async function* emittedEnvelopes(installation: Installation): AsyncGenerator<Emitted> {
  const [owner, reader] = [await newMember(installation), await newMember(installation)];
  try {
    const served = await newChannel(owner, [reader]);
    await reader.serve(served, () => body);
    for (const version of ['1.1', '1.2'] as const) {
      const door = {
        url: `${installation.gateway.url}/v1/channels/${served}/soap`,
        member: owner.member,
        version,
      };
      const hooked = await newChannel(owner, [reader]);
      const asSource = await recordSource(door, async (url) => {
        const login = { username: owner.member, password };
        await reader.webhooks.set(hooked, { url, format: 'soap', soap: { version, reliable: true }, login });
        for (let turn = 0; turn < 2; turn++) await owner.request(hooked, body);
        await owner.send(hooked, body);
        await owner.request(hooked, body);
      });
      for (const emitted of [...(await recordDestination(door)), ...asSource])
        yield { ...emitted, name: `SOAP ${version}, ${emitted.name}` };
    }
  } finally {
    await Promise.all([owner.close(), reader.close()]);
  }
}

async function recordDestination({ url, member, version }: Door): Promise<Emitted[]> {
  const source = new SequenceSource(url, basic(member, password), version);
  const offer = `urn:example:offer:${version}`;
  const wrapped = (operation: string): string =>
    `<${operation} xmlns="urn:quayside:soap">${body}</${operation}>`;
  const steps: [mark: string, step: () => Promise<Answer>][] = [
    [
      'CreateSequenceRefused',
      () => source.create({ acksTo: '<a:Address>urn:example:elsewhere</a:Address>' }),
    ],
    ['Accept', () => source.create({ offer, expires: 'PT1H' })],
    ['None', () => source.requestAcknowledgement()],
    ['AcknowledgementRange', () => source.send(5, body)],
    ['SendResponse', () => source.send(1, wrapped('Send'))],
    ['RequestResponse', () => source.send(2, wrapped('Request'))],
    ['InvalidAcknowledgement', () => source.acknowledgeReplies(offer, 9)],
    ['MessageNumberRollover', () => source.send('9223372036854775807', body)],
    ['CloseSequenceResponse', () => source.end('CloseSequence', 5)],
    ['SequenceClosed', () => source.send(6, body)],
    ['TerminateSequenceResponse', () => source.end('TerminateSequence', 5)],
    ['SequenceTerminated', () => source.send(6, body)],
    ['UnknownSequence', () => Object.assign(source, { identifier: 'urn:example:none' }).send(1, body)],
  ];
  const emitted: Emitted[] = [];
  for (const [mark, step] of steps)
    emitted.push({ name: `destination, ${mark}`, mark, envelope: (await step()).text });
  return emitted;
}

/** Passes a webhook to the door. It keeps back the answers about the third message, until the sequence is closed. */
async function recordSource(door: Door, work: (url: string) => Promise<void>): Promise<Emitted[]> {
  const envelopes: string[] = [];
  const proxy = createServer((request, response) => {
    const pass = async (envelope: string): Promise<void> => {
      envelopes.push(envelope);
      const { authorization = '', 'content-type': type = '' } = request.headers;
      const answer = await fetch(`${door.url}/request`, {
        method: 'POST',
        headers: { authorization, 'content-type': type },
        body: envelope,
      });
      const content = await answer.text();
      if (/MessageNumber>3<|\/AckRequested</.test(envelope)) response.writeHead(202).end();
      else response.writeHead(answer.status, { 'content-type': type }).end(content);
    };
    text(request)
      .then(pass)
      .catch(() => response.destroy());
  });
  await once(proxy.listen(0, loopback), 'listening');
  try {
    await work(`http://${loopback}:${(proxy.address() as AddressInfo).port}`);
  } finally {
    proxy.close().closeAllConnections();
  }
  const marks = {
    CreateSequence: '/CreateSequence<',
    Sequence: 'MessageNumber>1<',
    SequenceAcknowledgement: 'AcknowledgementRange',
    AckRequested: '/AckRequested<',
    CloseSequence: '/CloseSequence<',
    TerminateSequence: '/TerminateSequence<',
  };
  return Object.entries(marks).map(([name, mark]) => ({
    name: `source, ${name}`,
    mark,
    envelope: envelopes.find((envelope) => envelope.includes(mark)) ?? '',
  }));
}
