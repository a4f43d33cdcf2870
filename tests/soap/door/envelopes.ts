import { randomBytes } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { limits } from '../../../sdk/index.js';
import { single, xsd } from '../../extensions/validation-support.js';
import { unique } from '../../support/system.js';
import { soapChannel, usernameToken } from '../scene.js';
import { envelope, include, mtom, soap11, soap12, type12, wsa } from '../wire.js';
import { newChannel, owner, reader, system } from './members.js';

const xsi = 'http://www.w3.org/2001/XMLSchema-instance';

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

  test.concurrent('is refused if HTTP names another action than WS-Addressing does', async () => {
    const { post } = await newChannel();
    const header = wsa({ Action: 'urn:apply' });
    const old = (soapaction: string) => post(envelope('<a/>', header), { headers: { soapaction } });
    expect([(await old('""')).status, (await old('"urn:apply"')).status]).toEqual([202, 202]);
    expect((await old('"urn:withdraw"')).Fault?.faultcode).toBe('code:InvalidAddressingHeader');
    const recent = await post(envelope('<a/>', header, { soap: soap12 }), {
      type: `${type12}; action="urn:withdraw"`,
    });
    expect(recent.Fault.Code.Subcode.Subcode.Value).toBe('code:ActionMismatch');
  });

  test.concurrent('is found in a package whose start has white space around it', async () => {
    const { post } = await newChannel();
    const { body, type } = mtom(envelope('<a/>'), []);
    expect((await post(body, { type: type.replace('<root>', ' <root>') })).status).toBe(202);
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
