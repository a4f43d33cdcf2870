import { describe, expect, test } from '@jest/globals';
import { limits } from '../../../sdk/index.js';
import { basic } from '../scene.js';
import { envelope, soap11, soap12, type12, wsa } from '../wire.js';
import { newChannel, reader } from './members.js';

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

  test.concurrent('is about a mandatory header before any other', async () => {
    const { post } = await (unread ??= newChannel());
    const header = `${wsa({ To: 'urn:1' })}${wsa({ To: 'urn:2' })}<Case xmlns="urn:x" s:mustUnderstand="1"/>`;
    expect((await post(envelope('<a/>', header))).Fault.faultcode).toBe('soap:MustUnderstand');
  });

  test.concurrent('has the action that the WSDL gives it', async () => {
    const { address, post } = await (unread ??= newChannel());
    const { Header } = await post(envelope('<a/>', wsa({ Action: 'urn:ask' })), { suffix: '/request' });
    const wsdl = await (await fetch(`${address}?wsdl`)).text();
    expect(wsdl).toContain(`message="q:Problem" wsam:Action="${Header.Action}"`);
  });

  test.concurrent('gives way to status 415 for a media type that is not SOAP', async () => {
    const { post } = await (unread ??= newChannel());
    const { status, text } = await post('{}', { type: 'application/json' });
    expect([status, JSON.parse(text)]).toMatchObject([415, { status: 415, code: 'invalid_request' }]);
  });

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
