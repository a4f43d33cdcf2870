import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import { BasicAuthSecurity, createClientAsync, WSSecurity } from 'soap';
import { ifInstalled } from '../../support/installed.js';
import { password } from '../../support/system.js';
import { include } from '../wire.js';
import { inspect, newChannel, owner, reader, servedChannel, system } from './members.js';

describe('the WSDL', () => {
  test('has the address that a trusted proxy gives, and tells a stranger nothing', async () => {
    const behindProxy = await system.addGateway({ QUAYSIDE_TRUSTED_PROXIES: 'loopback' });
    const headers = { 'x-forwarded-proto': 'https', 'x-forwarded-host': 'gateway.example:8443' };
    const path = '/v1/channels/unheard-of/soap';
    const addressAt = async (url: string) =>
      /location="(.*?)"/.exec(await (await fetch(`${url}${path}?WSDL`, { headers })).text())?.[1];
    expect(await addressAt(behindProxy.url)).toBe(`https://gateway.example:8443${path}`);
    expect(await addressAt(system.url)).toBe(system.url + path);
  });

  ifInstalled('/usr/bin/python3', ['-c', 'import zeep'])('in zeep', () => {
    test.concurrent('gives a client that sends, requests and reads faults, in both versions', async () => {
      const [{ address, next }, served] = await Promise.all([newChannel(), servedChannel(inspect)]);
      const { stdout } = await promisify(execFile)('/usr/bin/python3', [
        'tests/soap/zeep-client.py',
        ...[`${address}?wsdl`, `${served.address}?wsdl`, owner.member, password],
      ]);
      const results = JSON.parse(stdout);
      for (const [port, first] of [
        ['Soap11', 1],
        ['Soap12', 4],
      ] as const) {
        expect(results[port]).toEqual({
          sent: [0, 1, 2].map((offset) => ['published', first + offset]),
          reply: 'granted',
          fault: ['The inspector is <away>', 'provider_error'],
        });
        expect((await next()).text()).toBe('<permit xmlns="urn:permit"><town>Mérida</town></permit>');
        expect(await next()).toMatchObject({
          contentType: 'application/json',
          body: Buffer.from('{"seats": 12}'),
          type: null,
        });
        expect((await next()).body).toEqual(Buffer.from([0, 255]));
      }
    });
  });

  test.concurrent.each([false, true])(
    'gives npm soap a client that does the same (1.2: %s)',
    async (forceSoap12Headers) => {
      const [{ address, next }, served] = await Promise.all([newChannel(), servedChannel(inspect)]);
      const client = await createClientAsync(`${address}?wsdl`, { forceSoap12Headers });
      client.setSecurity(
        forceSoap12Headers
          ? new WSSecurity(owner.member, password)
          : new BasicAuthSecurity(owner.member, password),
      );
      expect((await client.SendAsync({ $xml: '<permit>12</permit>' }))[0]).toMatchObject({
        Status: 'published',
        Sequence: 1,
      });
      expect((await next()).text()).toMatch(/^<permit( xmlns:\w+="[^"]+")*>12<\/permit>$/);
      await client.SendAsync({ Text: 'Café & <co>' });
      expect((await next()).text()).toBe('Café & <co>');

      client.setEndpoint(served.address);
      expect((await client.RequestAsync({ Text: 'May I?' }))[0]).toEqual({ verdict: 'granted' });
      await expect(client.RequestAsync({ Text: 'fail' })).rejects.toThrow('The inspector is');
    },
  );

  test.concurrent('lets npm soap exchange attachments as MTOM', async () => {
    const plan = randomBytes(1_500_000);
    const { address } = await servedChannel(async (request) => {
      const data = (await request.readAttachment(0)).reverse();
      await reader.reply(request, `<stamped>${include('stamped.pdf')}</stamped>`, {
        attachments: [{ name: 'stamped.pdf', data }],
      });
    });
    const client = await createClientAsync(`${address}?wsdl`, { parseReponseAttachments: true });
    client.setSecurity(new BasicAuthSecurity(owner.member, password));
    const attachments = [{ name: 'plan.pdf', contentId: 'plan', mimetype: 'application/pdf', body: plan }];
    await client.RequestAsync({ $xml: `<plan>${include('plan')}</plan>` }, { attachments });
    const [part] = client.lastResponseAttachments.parts;
    expect(part.headers['content-id']).toBe('<stamped.pdf>');
    expect(part.body.equals(plan.reverse())).toBe(true);
  });
});
