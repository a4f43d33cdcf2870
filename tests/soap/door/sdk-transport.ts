import { describe, expect, test } from '@jest/globals';
import { createClientAsync, WSSecurity } from 'soap';
import { type Message, soapTransport } from '../../../sdk/index.js';
import { envelope, parse, soap11 } from '../wire.js';
import { newChannel, owner, reader, servedChannel } from './members.js';

describe('the SDK as the transport of npm soap', () => {
  const clientOf = (channel: string, wsdl = 'tests/soap/registry.wsdl') =>
    createClientAsync(wsdl, { httpClient: soapTransport(owner, channel), disableCache: true });
  const found = '<Found xmlns="urn:registry"><name>Café Sol</name></Found>';

  test.concurrent(
    'carries a whole envelope as a request, and takes a reply with or without one',
    async () => {
      const requests: Message[] = [];
      const replies = [envelope(found), `<?xml version="1.0"?>${found}`];
      const { channel } = await servedChannel((request) => replies[requests.push(request) - 1]);
      const client = await clientOf(channel);
      for (const correlationId of ['case-1', 'case-2']) {
        const [result] = await client.FindAsync({ name: 'Sol' }, { quayside: { correlationId } });
        expect(result).toEqual({ name: 'Café Sol' });
        expect(requests.at(-1)).toMatchObject({
          type: 'urn:registry:find',
          correlationId,
          body: Buffer.from(client.lastRequest!),
        });
      }
    },
  );

  test.concurrent("keeps a client's password from the readers", async () => {
    const { channel, next } = await newChannel();
    const client = await clientOf(channel);
    client.setSecurity(new WSSecurity('clerk', 'open sesame'));
    client.addSoapHeader('<Case xmlns="urn:x">17</Case>');
    await client.ReportClosureAsync({ name: 'Luna' });
    expect(client.lastRequest).toContain('open sesame');
    const { Header, Body } = await parse((await next()).text());
    expect([Header, Object.values(Body)]).toEqual([{ Case: '17' }, [{ name: 'Luna' }]]);
  });

  test.concurrent('sends a one-way operation as a message that can wait for its reader', async () => {
    const { channel, next } = await newChannel();
    await (await clientOf(channel)).ReportClosureAsync({ name: 'Luna' });
    const message = await next();
    expect([message.type, message.request]).toEqual(['urn:registry:closed', undefined]);
  });

  test.concurrent(
    "throws a provider's Fault as the client would, and the gateway's errors as they are",
    async () => {
      const fault = `<s:Fault xmlns:s="${soap11}"><faultcode>s:Client</faultcode><faultstring>Unknown</faultstring></s:Fault>`;
      const { channel } = await servedChannel((request) => reader.reply(request, fault, { error: true }));
      await expect((await clientOf(channel)).FindAsync({ name: '?' })).rejects.toMatchObject({
        root: { Envelope: { Body: { Fault: { faultstring: 'Unknown' } } } },
      });
      const unserved = await clientOf((await newChannel()).channel);
      await expect(unserved.FindAsync({ name: '?' })).rejects.toMatchObject({ code: 'no_provider' });
    },
  );

  test.concurrent('carries attachments both ways, for a client whose WSDL is at a URL', async () => {
    const { channel, address } = await servedChannel(async (request) => {
      const attachments = [{ name: 'copy', data: await request.readAttachment(0) }];
      await reader.reply(request, '', { attachments, headers: request.headers });
    });
    const client = await clientOf(channel, `${address}?wsdl`);
    const attachments = [
      { name: 'plan.txt', contentId: 'plan@agency', mimetype: 'text/plain', body: 'exits' },
    ];
    await client.RequestAsync({}, { attachments });
    expect(client.lastResponseAttachments.parts).toMatchObject([
      { body: Buffer.from('exits'), headers: { 'content-id': '<plan@agency>' } },
    ]);
  });
});
