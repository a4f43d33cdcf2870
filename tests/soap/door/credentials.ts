import { describe, expect, test } from '@jest/globals';
import { HttpClient } from '../../http/client.js';
import { password, unique } from '../../support/system.js';
import { basic, usernameToken } from '../scene.js';
import { envelope } from '../wire.js';
import { newChannel, owner, reader, system } from './members.js';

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
