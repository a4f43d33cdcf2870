import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { BasicAuthSecurity, createClientAsync, WSSecurity } from 'soap';
import { type Gateway, limits, type Message, soapTransport } from '../../sdk/index.js';
import { single, xsd } from '../extensions/validation-support.js';
import { HttpClient } from '../http/client.js';
import { ifInstalled } from '../support/installed.js';
import { password, unique, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { basic, soapChannel, usernameToken } from './scene.js';
import { envelope, include, mtom, parse, soap11, soap12, wsa } from './wire.js';

const system = useSystem();
const type12 = 'application/soap+xml';
const xsi = 'http://www.w3.org/2001/XMLSchema-instance';
let owner: Gateway;
let reader: Gateway;

beforeAll(async () => {
  [owner, reader] = await Promise.all([system.member('owner'), system.member('reader')]);
});

const newChannel = () => soapChannel(system, owner, reader);

async function servedChannel(handler: (request: Message) => unknown) {
  const scene = await newChannel();
  await reader.serve(scene.channel, handler, { onError: () => {} });
  return scene;
}

function inspect(request: Message) {
  if (request.text() === 'fail') throw new Error('The inspector is <away>');
  return '<verdict xmlns="urn:permit">granted</verdict>';
}

describe('an envelope', () => {
  test.concurrent.each([
    [soap11, { type: 'text/xml', headers: { soapaction: '"urn:apply"' } }],
    [soap12, { type: `${type12}; action="urn:apply"` }],
  ])('of %s is answered with nothing, and its body arrives with its action', async (soap, posting) => {
    const { post, next } = await newChannel();
    const body = `<permit xmlns='urn:permit'>\r\n <town a = "1">M&#233;rida<![CDATA[<]]></town><!-- 🏛 --></permit>`;
    const answer = await post(envelope(body, '', { soap }), posting);
    expect(answer).toMatchObject({ status: 202, text: '' });
    const message = await next();
    expect(message.text()).toBe(body);
    expect(message).toMatchObject({
      type: 'urn:apply',
      contentType: 'application/xml',
      sender: owner.member,
    });
    expect(answer.headers.get('quayside-id')).toBe(message.id);
  });

  test.concurrent(
    'passes validation with inherited namespaces, xsi:type and MTOM, or is told why not',
    async () => {
      const { channel, post } = await newChannel();
      const resource = unique('schema');
      const elements =
        '<xs:element name="seats" type="xs:decimal"/><xs:element name="plan" type="xs:base64Binary"/>';
      const permit = `<xs:element name="permit"><xs:complexType><xs:sequence>${elements}</xs:sequence></xs:complexType></xs:element>`;
      await owner.resources.upload(resource, single(xsd('urn:permit', permit)));
      await owner.extensions.enable(channel, 'validation', { resource });
      const declarations = ` xmlns="urn:permit" xmlns:i="${xsi}" xmlns:t="http://www.w3.org/2001/XMLSchema"`;
      const apply = (seats: string) => {
        const content = `<permit><seats i:type="t:int">${seats}</seats><plan>${include('plan')}</plan></permit>`;
        const { body, type } = mtom(envelope(content, '', { declarations }), [{ id: 'plan', data: 'exits' }]);
        return post(body, { type });
      };
      expect((await apply('12')).text).toBe('');
      expect((await apply('1.5')).Fault).toMatchObject({
        faultcode: 'soap:Client',
        detail: {
          Problem: {
            Code: 'rejected',
            RejectedBy: 'validation',
            Error: { Message: expect.stringContaining('1.5') },
          },
        },
      });
    },
  );

  test.concurrent('with several elements arrives as its Body, and with none as nothing', async () => {
    const { post, next } = await newChannel();
    await post(envelope('<p:call href="#1"/><multiRef id="1"/>', '', { declarations: ' xmlns:p="urn:p"' }));
    await post(envelope('\n'));
    expect((await next()).text()).toBe(
      `<soap:Body xmlns:soap="${soap11}" xmlns:p="urn:p"><p:call href="#1"/><multiRef id="1"/></soap:Body>`,
    );
    expect((await next()).body).toHaveLength(0);
  });

  test.concurrent('in any encoding, small or large, arrives as UTF-8', async () => {
    const { post, next } = await newChannel();
    for (const body of ['<a>Mérida</a>', `<a>${'é'.repeat(100_000)}</a>`]) {
      const text = envelope(body, usernameToken(owner.member));
      const declared = (encoding: string) => `<?xml version="1.0" encoding="${encoding}"?>${text}`;
      const utf16 = () => Buffer.from(`\ufeff${declared('UTF-16')}`, 'utf16le');
      for (const [bytes, type] of [
        [Buffer.from(`\ufeff${text}`), 'text/xml'],
        [Buffer.from(` ${text}`), 'text/xml'],
        [Buffer.from(text), 'Text/XML; charset="UTF-8"'],
        [utf16(), 'text/xml'],
        [utf16().swap16(), 'text/xml; charset=utf-16'],
        [Buffer.from(declared('ISO-8859-1'), 'latin1'), 'text/xml'],
        [Buffer.from(text, 'latin1'), 'text/xml; charset=iso-8859-1'],
      ] as const) {
        expect((await post(bytes, { type, isAnonymous: true })).text).toBe('');
        expect((await next()).text() === body).toBe(true);
      }
    }
  });

  test.concurrent('has its MessageID as key and correlation, unless it relates to another', async () => {
    const { post, next } = await newChannel();
    const send = (body: string, blocks: object) =>
      post(envelope(`<q:Send xmlns:q="urn:quayside:soap">${body}</q:Send>`, wsa({ ...blocks })));
    const first = await send('<a/>', { MessageID: 'urn:1' });
    expect(first.Header).toMatchObject({ RelatesTo: 'urn:1', Action: 'urn:quayside:soap:SendResponse' });
    expect((await send('<a/>', { MessageID: '\n urn:1 ' })).Body).toEqual(first.Body);
    expect((await send('<b/>', { MessageID: 'urn:1' })).Header.RelatesTo).toBe('urn:1');
    await send('<c/>', { MessageID: 'urn:2', RelatesTo: 'urn:1' });
    for (const body of ['<a/>', '<c/>'])
      expect(await next()).toMatchObject({ body: Buffer.from(body), correlationId: 'urn:1' });
  });

  test.concurrent(
    'is refused for a mandatory header that is not understood; others are passed on',
    async () => {
      const { post, next } = await newChannel();
      const block = (attributes: string) => `<x:Case xmlns:x="urn:x" ${attributes}>17</x:Case>`;
      const old = await post(envelope('<a/>', block('s:mustUnderstand="1"')));
      expect(old).toMatchObject({ status: 500, Fault: { faultcode: 'soap:MustUnderstand' } });
      const recent = await post(envelope('<a/>', block('s:mustUnderstand="true"'), { soap: soap12 }), {
        type: type12,
      });
      expect(recent).toMatchObject({ status: 500, Fault: { Code: { Value: 'soap:MustUnderstand' } } });
      expect(recent.text).toMatch(/NotUnderstood [^>]*qname="block:Case" xmlns:block="urn:x"/);

      const optional = block('s:mustUnderstand="0"') + block('s:mustUnderstand="1" s:actor="urn:other"');
      await post(envelope('<b/>', optional + wsa({ To: 'urn:here' })));
      const message = await next();
      expect(message.text()).toBe('<b/>');
      expect(message.headers).toEqual({
        'soap-header': `<soap:Header xmlns:soap="${soap11}" xmlns:s="${soap11}">${optional}</soap:Header>`,
      });
    },
  );

  test.concurrent(
    "streams its MTOM parts into attachments, and keeps none of a refused package's",
    async () => {
      const sender = await system.member('sender');
      const { post, next } = await soapChannel(system, sender, reader);
      const plan = {
        id: 'plan@agency',
        name: 'plan.pdf',
        contentType: 'application/pdf',
        data: randomBytes(limits.bodyBytes + 1),
      };
      const small = { id: 'note', data: 'x' };
      const many = Array.from({ length: 33 }, (_, index) => ({ id: `${index}`, data: 'x' }));
      const whole = mtom(envelope('<a/>'), [small, small]);
      for (const [{ body, type }, cause] of [
        [mtom(envelope(`<a>${include('plan')}</a>`), [small]), /names plan, but no part/],
        [mtom(envelope('<a/>'), many), /more than 32/],
        [{ ...whole, body: whole.body.subarray(0, -12) }, /Unexpected end/],
        [{ ...whole, type: whole.type.replace('root', 'note') }, /first part/],
      ] as const)
        expect((await post(body, { type })).Fault.faultstring).toMatch(cause);
      const stored = 'SELECT 1 FROM attachments JOIN members ON members.id = uploader_id WHERE name = $1';
      expect(await system.query(stored, [sender.member])).toEqual([]);

      const { body, type } = mtom(envelope(`<a>${include(plan.id)}</a>`, usernameToken(sender.member)), [
        plan,
        small,
      ]);
      await post(body, { type, isAnonymous: true });
      const message = await next();
      expect(message.attachments).toMatchObject([
        { name: 'plan.pdf', contentType: 'application/pdf' },
        { name: 'note' },
      ]);
      expect(message.headers).toEqual({ 'soap-content-ids': 'plan%40agency,note' });
      expect((await message.readAttachment(0)).equals(plan.data)).toBe(true);
    },
  );
});

describe('credentials', () => {
  const anonymous = { isAnonymous: true };

  test.concurrent('in a UsernameToken are neither delivered nor stored', async () => {
    const { post, next } = await newChannel();
    const forOthers = usernameToken('x').replace('s:must', 's:actor="urn:other" s:must');
    await post(envelope('<a/>', usernameToken(owner.member) + forOthers), anonymous);
    const message = await next();
    expect([message.sender, message.text(), message.headers]).toEqual([owner.member, '<a/>', {}]);
    for (const table of ['journal', 'audit_inbox'])
      expect(
        await system.query(`SELECT 1 FROM ${table} row WHERE row::text ~ $1`, [
          `${password}|${Buffer.from(password).toString('hex')}`,
        ]),
      ).toEqual([]);
  });

  test.concurrent('that are missing or wrong over HTTP are asked for', async () => {
    const { post } = await newChannel();
    for (const posting of [anonymous, { headers: { authorization: basic(unique('nobody')) } }]) {
      const { status, headers, Fault } = await post(envelope('<a/>'), posting);
      expect([status, Fault.detail.Problem.Code]).toEqual([401, 'unauthenticated']);
      expect(headers.get('www-authenticate')).toMatch(/^Basic/);
    }
  });

  test.concurrent("that cannot be accepted get WS-Security's faults", async () => {
    const { post } = await newChannel();
    const wsu = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd';
    const expired = `<Timestamp xmlns="${wsu}"><Expires>2020-01-01T00:00:00Z</Expires></Timestamp>`;
    for (const [token, code] of [
      [usernameToken(unique('nobody')), 'FailedAuthentication'],
      [usernameToken(owner.member, 'AAAA', { type: ' Type="#PasswordDigest"' }), 'UnsupportedSecurityToken'],
      [usernameToken(owner.member, password, { more: '<Signature/>' }), 'UnsupportedSecurityToken'],
      [usernameToken(owner.member, password, { more: expired }), 'MessageExpired'],
    ])
      expect((await post(envelope('<a/>', token), anonymous)).Fault.faultcode).toBe(`code:${code}`);
  });

  test.concurrent('are checked before more than the start of an envelope has come', async () => {
    const { channel } = await newChannel();
    const client = new HttpClient(system.url);
    for (const [header, status] of [
      ['', 401],
      [usernameToken(reader.member), 500],
    ] as const) {
      const raw = await client.openRaw();
      const head = client.head(
        'POST',
        `/v1/channels/${channel}/soap`,
        'Content-Type: text/xml',
        'Content-Length: 8000000',
      );
      raw.socket.write(head + envelope('<a>'.repeat(30_000), header));
      expect((await raw.nextAnswer()).status).toBe(status);
      raw.socket.destroy();
    }
  });

  test.concurrent('may be a session that acts for an alliance, here writing to a mailbox', async () => {
    const { post } = await newChannel();
    const [alliance, recipient] = [unique('alliance'), await system.member('recipient')];
    await owner.alliances.found({ name: alliance });
    const { json } = await new HttpClient(system.url).call('POST', '/v1/sessions', {
      json: { name: owner.member, password, actingAs: alliance },
    });
    const url = `${system.url}/v1/members/${recipient.member}/soap`;
    await post(envelope('<a/>'), { url, headers: { authorization: `Bearer ${json.token}` } });
    expect((await recipient.messages(recipient.mailbox).next()).value).toMatchObject({
      sender: alliance,
      marks: { actingMember: owner.member },
    });
  });
});

describe('a fault', () => {
  const laughs = '<!DOCTYPE a [<!ENTITY b "lol"><!ENTITY c "&b;&b;&b;">]>';
  const attributes = Array.from({ length: 50_000 }, (_, index) => ` a${index}=""`).join('');

  test.concurrent.each([
    ['nothing', '', /root element/],
    ['an unclosed element', envelope('\n<a>'), /line 2.*Not well-formed/],
    ['an undeclared prefix', envelope('<p:a/>'), /unbound namespace prefix/],
    ['a DOCTYPE', laughs + envelope('<a>&c;</a>'), /DOCTYPE/],
    ['an entity', envelope('<a>&c;</a>'), /undefined entity/],
    ['bytes that are not UTF-8', Buffer.from(envelope('<a>é</a>'), 'latin1'), /not valid utf-8/],
    ['no Body', `<Envelope xmlns="${soap11}"/>`, /must hold a Body/],
    ['two Bodies', envelope('</s:Body><s:Body>'), /nothing after its Body/],
    ['deep nesting', envelope('<a>'.repeat(1_000_000)), /nested more than/],
    ['too many attributes', envelope(`<a${attributes}/>`), /attributes/],
    ['a long Header', envelope('<a/>', '<h/>'.repeat(20_000)), /Header must end within/],
    ['a large body', envelope(`<a>${'x'.repeat(limits.bodyBytes)}</a>`), /larger than 8388608/],
    ['a large envelope', envelope(' '.repeat(13 * 2 ** 20)), /larger than 12582912/],
    ['bad base64', envelope('<Bytes xmlns="urn:quayside:soap">a*b</Bytes>'), /base64/],
  ])('names the cause for %s', async (_name, body, cause) => {
    const { post } = await (unread ??= newChannel());
    expect(await post(body)).toMatchObject({
      status: 500,
      Fault: { faultcode: 'soap:Client', faultstring: expect.stringMatching(cause) },
    });
  });
  let unread: ReturnType<typeof newChannel> | undefined;

  test.concurrent('has the code, subcode and status of its version', async () => {
    const { post } = await newChannel();
    const body = envelope('<a/>', '', { soap: soap12 });
    expect(
      await post(body, { type: type12, headers: { authorization: basic(reader.member) } }),
    ).toMatchObject({
      status: 400,
      Fault: { Code: { Value: 'soap:Sender', Subcode: { Value: 'code:forbidden' } } },
    });
    expect(await post(body, { type: type12, suffix: '/request' })).toMatchObject({
      status: 500,
      Fault: { Code: { Value: 'soap:Receiver' }, Detail: { Problem: { Code: 'no_provider' } } },
    });
    expect(await post(envelope('<a/>', '', { soap: 'urn:soap:3' }))).toMatchObject({
      Header: { Upgrade: { SupportedEnvelope: ['', ''] } },
      Fault: { faultcode: 'soap:VersionMismatch' },
    });
  });
});

describe('a request', () => {
  const asRequest = { suffix: '/request' };
  const ofMember = 'member_id = (SELECT id FROM members WHERE name = $1)';

  /** From the mailbox, without sitting out the time in which its caller may come back. */
  async function unfetchedReply(requester: Gateway) {
    const aging = `UPDATE kept_replies SET ended_at = now() - interval '10 s' WHERE ${ofMember} AND body IS NOT NULL RETURNING 1`;
    await eventually(async () => expect(await system.query(aging, [requester.member])).toHaveLength(1));
    for await (const message of requester.messages(requester.mailbox))
      if (message.reply) return message.text();
  }

  test.concurrent('gets its reply as the Body, and is handled once under one MessageID', async () => {
    let handled = 0;
    const { post } = await servedChannel(() => `<?xml version="1.0"?>\n<n>${++handled}</n>`);
    const ask = (MessageID: string) =>
      post(envelope('<a/>', wsa({ MessageID, Action: 'urn:count' })), asRequest);
    expect(await ask('urn:1')).toMatchObject({
      status: 200,
      Header: { RelatesTo: 'urn:1', Action: 'urn:countResponse' },
      Body: { n: '1' },
    });
    expect((await ask('urn:1')).Body).toEqual({ n: '1' });
    for (const { Body } of await Promise.all([ask('urn:2'), ask('urn:2')])) expect(Body).toEqual({ n: '2' });
  });

  test.concurrent('whose caller has left has its reply in the mailbox, and for a resend', async () => {
    const requester = await system.member('requester');
    const { channel, post } = await soapChannel(system, requester, reader);
    const leaving = new AbortController();
    const ask = (signal?: AbortSignal) =>
      post(envelope('<a/>', wsa({ MessageID: 'urn:1' })), { ...asRequest, signal });
    const left = once(leaving.signal, 'abort').then(() => first);
    await reader.serve(channel, () => {
      leaving.abort();
      return left.then(() => '<late/>');
    });
    const first = ask(leaving.signal).catch(() => {});
    expect(await unfetchedReply(requester)).toBe('<late/>');
    expect((await ask()).Body).toEqual({ late: '' });
  });

  test.concurrent(
    'gets back the reference parameters of its ReplyTo, or in a fault those of its FaultTo',
    async () => {
      const { post } = await servedChannel(inspect);
      const endpoint = (name: string) =>
        `<a:Address>http://www.w3.org/2005/08/addressing/anonymous</a:Address><a:ReferenceParameters><ref:${name}>17</ref:${name}></a:ReferenceParameters>`;
      const header = wsa({ ReplyTo: endpoint('Case'), FaultTo: endpoint('Desk') });
      const ask = (body: string) =>
        post(envelope(body, header, { declarations: ' xmlns:ref="urn:r"' }), asRequest);
      expect((await ask('<a/>')).text).toMatch(
        /<ref:Case [^>]*:IsReferenceParameter="true"[^>]* xmlns:ref="urn:r"[^>]*>17</,
      );
      const { Header } = await ask('<Text xmlns="urn:quayside:soap">fail</Text>');
      expect([Header.Case, Header.Desk]).toEqual([undefined, '17']);
    },
  );

  test.concurrent("in WS-Addressing of 2004 gets that version's To and fault action", async () => {
    const { post } = await newChannel();
    const earlier = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';
    expect(
      await post(envelope('<a/>', `<MessageID xmlns="${earlier}">urn:1</MessageID>`), asRequest),
    ).toMatchObject({
      Header: { To: `${earlier}/role/anonymous`, Action: `${earlier}/fault` },
      Fault: { detail: { Problem: { Code: 'no_provider' } } },
    });
  });

  test.concurrent('gets a reply that is not XML as Text or Bytes', async () => {
    const replies = [{ seats: '<12>' }, Buffer.from([0, 255])];
    const { post } = await servedChannel(() => replies.shift());
    expect((await post(envelope(''), asRequest)).Body).toEqual({ Text: '{"seats":"<12>"}' });
    expect((await post(envelope(''), asRequest)).Body).toEqual({ Bytes: 'AP8=' });
  });

  test.concurrent("gets a provider's own Fault, in the caller's version", async () => {
    const content =
      '<faultcode>e:Client</faultcode><faultstring>Unknown</faultstring><detail><r:Gone>1999</r:Gone></detail>';
    const fault = `<e:Envelope xmlns:e="${soap11}" xmlns:r="urn:r"><e:Body><e:Fault>${content}</e:Fault></e:Body></e:Envelope>`;
    const { post } = await servedChannel((request) => reader.reply(request, fault, { error: true }));
    const old = await post(envelope('<a/>'), asRequest);
    expect([old.status, old.text.includes(content)]).toEqual([500, true]);
    const recent = await post(envelope('<a/>', '', { soap: soap12 }), { ...asRequest, type: type12 });
    expect(recent).toMatchObject({
      status: 400,
      Fault: { Code: { Value: 'soap:Sender' }, Reason: { Text: 'Unknown' }, Detail: { Gone: '1999' } },
    });
    expect(recent.text).toContain('<r:Gone xmlns:r="urn:r">');
  });

  test.concurrent('cannot have its reply sent elsewhere, and may time out', async () => {
    const { post } = await servedChannel((request) => request.retry('Later'));
    const elsewhere = wsa({ ReplyTo: '<a:Address>urn:elsewhere</a:Address>' });
    const { Header, Fault } = await post(envelope('<a/>', elsewhere), asRequest);
    expect([Fault.faultcode, Fault.detail]).toEqual(['code:InvalidAddressingHeader', undefined]);
    expect(Header.FaultDetail).toEqual({ ProblemHeaderQName: 'wsa:ReplyTo' });
    const late = await post(envelope('<a/>'), { suffix: '/request?timeoutSeconds=0.05' });
    expect(late.Fault.detail.Problem.Code).toBe('timeout');
  });

  test.concurrent('that is resent after its outcome has been forgotten is told so', async () => {
    const requester = await system.member('requester');
    const { channel, post } = await soapChannel(system, requester, reader);
    await reader.receive(channel, () => {});
    const posting = { suffix: '/request?timeoutSeconds=0.05', headers: { 'idempotency-key': 'case-17' } };
    const ask = async () => (await post(envelope('<a/>'), posting)).Fault.detail.Problem.Code;
    expect([await ask(), await ask()]).toEqual(['timeout', 'timeout']);
    await system.query(`DELETE FROM kept_replies WHERE ${ofMember}`, [requester.member]);
    expect(await ask()).toBe('idempotency_conflict');
  });

  test.concurrent.each([undefined, 'urn:1'])(
    'whose key is revoked while it waits gets no reply (MessageID: %s)',
    async (MessageID) => {
      const requester = await system.member('requester');
      const { id, key } = await requester.credentials.issueKey(requester.member, { name: 'soap' });
      const { channel, post } = await soapChannel(system, requester, reader);
      await reader.serve(channel, () =>
        requester.credentials.revoke(requester.member, id).then(() => '<secret/>'),
      );
      const answer = await post(envelope('<a/>', usernameToken(requester.member, key) + wsa({ MessageID })), {
        ...asRequest,
        isAnonymous: true,
      });
      expect(answer.status).toBe(401);
      if (MessageID) expect(await unfetchedReply(requester)).toBe('<secret/>');
    },
  );
});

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
