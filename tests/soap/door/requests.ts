import { once } from 'node:events';
import { describe, expect, test } from '@jest/globals';
import { type Gateway } from '../../../sdk/index.js';
import { eventually } from '../../support/waiting.js';
import { soapChannel, usernameToken } from '../scene.js';
import { envelope, soap11, soap12, type12, wsa } from '../wire.js';
import { inspect, newChannel, reader, servedChannel, system } from './members.js';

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

  test.concurrent('whose ReplyTo is none goes as a plain message; no receipt goes elsewhere', async () => {
    const { post, next } = await newChannel();
    const replyTo = (address: string) => wsa({ ReplyTo: `<a:Address>${address}</a:Address>` });
    const none = replyTo('http://www.w3.org/2005/08/addressing/none');
    const send = '<Send xmlns="urn:quayside:soap"><a/></Send>';
    expect(await post(envelope('<a/>', none), asRequest)).toMatchObject({ status: 202, text: '' });
    expect((await next()).request).toBeUndefined();
    expect(await post(envelope(send, none))).toMatchObject({ status: 202, text: '' });
    const { Fault } = await post(envelope(send, replyTo('urn:elsewhere')));
    expect(Fault.faultcode).toBe('code:InvalidAddressingHeader');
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
