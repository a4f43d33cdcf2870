import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { generateKeyPair, UnsecuredJWT } from 'jose';
import { type Gateway, visit } from '../../sdk/index.js';
import { basic, expectProblem, HttpClient } from '../http/client.js';
import { migratedEnvironment, password, System, unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { issue, newCertificateOf } from './authority.js';
import { Provider } from './provider.js';
import { bearing, channelOf, noticeTo, refusal, useConnections, whoIs, withoutPassword } from './scene.js';

const open = useConnections();
const system = new System();
const provider = new Provider();
/** A second gateway, at which credentials are used while the first revokes them. */
let url: string;

beforeAll(async () => {
  await system.start({ ...(await migratedEnvironment()), ...(await provider.start()).settings });
  ({ url } = await system.addGateway());
});
afterAll(() => Promise.all([system.stop(), provider.server.stop()]));

function keyFor(member: Gateway, expiresInSeconds?: number) {
  return member.credentials.issueKey(member.member, { name: 'Case system', expiresInSeconds });
}

async function subjectFor(member: Gateway, issuer = provider) {
  const sub = unique('subject');
  const token = await issuer.token({ sub });
  return { sub, token, ...(await member.credentials.addSubject(member.member, { name: 'Portal', token })) };
}

/** Opens a socket, a long poll and a session with a token. Returns a check that all have ended. */
async function occupy(member: Gateway, token: string) {
  const channel = await channelOf(member, { [member.member]: 'read' });
  const client = bearing(token, url);
  const session = bearing((await client.call('POST', '/v1/sessions/exchange')).json.token, url);
  const polling = client.call('POST', `/v1/channels/${channel}/receive`, { json: { waitSeconds: 60 } });
  const connection = await open({ url, token });
  expect((await whoIs(session)).json.name).toBe(member.member);
  return async () => {
    expect(await connection.closed).toMatchObject({ code: 'unauthenticated' });
    expect((await polling).json).toEqual({ messages: [] });
    for (const ended of [client, session]) expect((await whoIs(ended)).status).toBe(401);
  };
}

describe('an API key', () => {
  test.concurrent(
    'stands for its member in the SDK, as Bearer and in HTTP Basic, and is stored as a hash',
    async () => {
      const [member, other] = await Promise.all([system.member('member'), system.member('other')]);
      const { id, key, identifier, expiresAt } = await keyFor(member);
      expect(Math.round((Date.parse(expiresAt!) - Date.now()) / 86_400_000)).toBe(365);
      const application = await open({ url, apiKey: key });
      await application.send(other.mailbox, 'By key');
      expect((await other.messages(other.mailbox).next()).value?.sender).toBe(member.member);
      expect((await whoIs(new HttpClient(url, basic(member.member, key)))).json.name).toBe(member.member);
      expect((await whoIs(new HttpClient(url, basic(other.member, key)))).status).toBe(401);

      const channel = await channelOf(application, {});
      const actions = await all(system.admin.audit.actions({ member: member.member }));
      expect(actions.slice(-2)).toMatchObject([
        { action: 'issueApiKey', result: { id, identifier } },
        { action: 'createChannel', channel, credential: id },
      ]);
      expect(JSON.stringify([actions, await system.query('SELECT * FROM credentials')])).not.toContain(key);
    },
  );

  test.concurrent(
    'acts as an alliance through a session, which cannot be exchanged for a longer one',
    async () => {
      const member = await system.member('ally');
      const { name } = await member.alliances.found({ name: unique('alliance') });
      const { key, expiresAt } = await keyFor(member, 600);
      expect((await open({ url, apiKey: key, actingAs: name })).member).toBe(name);
      const session = (await bearing(key, url).call('POST', '/v1/sessions/exchange')).json;
      expect(session.expiresAt).toBe(expiresAt);
      for (const path of ['/v1/sessions/exchange', `/v1/members/${member.member}/api-keys`]) {
        const json = path.endsWith('keys') ? { name: 'Longer' } : {};
        expect((await bearing(session.token, url).call('POST', path, { json })).status).toBe(403);
      }
    },
  );

  test.concurrent('of an administrator registers users, but no administrator', async () => {
    const { members } = await open({ url, apiKey: (await keyFor(system.admin)).key });
    expect((await members.register({ name: unique('user') })).role).toBe('user');
    const attempt = members.register({ name: unique('back door'), password, role: 'administrator' });
    await expect(attempt).rejects.toMatchObject(refusal('forbidden', 'password'));
  });

  test.concurrent('once revoked, is refused at every gateway, and ends all that it had open', async () => {
    const member = await system.member('member');
    const [{ id, key }, other] = [await keyFor(member), await keyFor(member)];
    const expectEnded = await occupy(member, key);
    await member.credentials.revoke(member.member, id);
    expectProblem(await whoIs(bearing(key, url)), 401, 'revoked');
    await expectEnded();
    expect((await whoIs(bearing(other.key, url))).status).toBe(200);
  });

  test.concurrent('once revoked, gets no reply to a request that was waiting', async () => {
    const [member, server] = await Promise.all([system.member('member'), system.member('server')]);
    const { id, key } = await keyFor(member);
    await server.serve(server.mailbox, () => member.credentials.revoke(member.member, id).then(() => 'Late'));
    const answer = await bearing(key, url).call('POST', `/v1/members/${server.member}/request`);
    expectProblem(answer, 410, 'credential has ended');
    for await (const message of member.messages(member.mailbox)) {
      if (message.sender !== server.member) continue;
      expect(message.text()).toBe('Late');
      break;
    }
  });

  test.concurrent(
    'works beside its successor for the overlap, and then ends all that it had open',
    async () => {
      const member = await system.member('member');
      const old = await keyFor(member);
      const expectEnded = await occupy(member, old.key);
      const next = await member.credentials.rotate(member.member, old.id, { overlapSeconds: 600 });
      for (const { key } of [old, next]) expect((await whoIs(bearing(key, url))).status).toBe(200);
      await member.credentials.rotate(member.member, old.id, { overlapSeconds: 1 });
      await expectEnded();
      expectProblem(await whoIs(bearing(old.key, url)), 401, 'expired');
      const listed = await all(member.credentials.list(member.member));
      expect(listed.map(({ status }) => status)).toEqual(['expired', 'active', 'active']);
    },
  );

  test.concurrent('ends with its member', async () => {
    const member = await system.member('member');
    const { key } = await keyFor(member);
    await system.admin.members.unregister(member.member);
    await system.admin.members.register({ name: member.member });
    expect((await whoIs(bearing(key, url))).status).toBe(401);
  });

  test.concurrent('that an administrator issued lasts only until the member has a password', async () => {
    const { name, invitation } = await withoutPassword(system);
    const { key, issuedBy } = await system.admin.credentials.issueKey(name, { name: 'Set-up' });
    expect([issuedBy, (await whoIs(bearing(key, url))).json.name]).toEqual(['admin', name]);
    await visit(url).acceptInvitation(invitation!, password);
    expect((await whoIs(bearing(key, url))).status).toBe(401);
    expect(await noticeTo(await system.connect(name), 'quayside.credential.issued')).toMatchObject({
      issuedBy,
    });
    const again = system.admin.credentials.issueKey(name, { name: 'Prying' });
    await expect(again).rejects.toMatchObject(refusal('forbidden', 'has a password'));
  });
});

describe('a new password', () => {
  const next = 'another long password';
  const statusOf = async ({ key }: { key: string }) => (await whoIs(bearing(key, url))).status;

  test.concurrent('revokes the credentials, unless the member keeps them', async () => {
    const member = await system.member('member');
    const key = await keyFor(member);
    await member.changePassword(password, next, { keepCredentials: true });
    expect(await statusOf(key)).toBe(200);
    await member.changePassword(next, password);
    expect(await statusOf(key)).toBe(401);
  });

  test.concurrent('that is chosen with an invitation revokes them', async () => {
    const member = await system.member('member');
    const key = await keyFor(member);
    await visit(url).acceptInvitation((await system.admin.members.invite(member.member)).invitation, next);
    expect(await statusOf(key)).toBe(401);
  });

  test.concurrent('also stops a call for a key that began under the old one', async () => {
    const member = await system.member('member');
    const client = new HttpClient(url, basic(member.member, password));
    // The gateway now knows the password, and lets the next call in as soon as it has the headers.
    await whoIs(client);
    const headers = { authorization: client.authorization, expect: '100-continue' };
    const slow = request(`${url}/v1/members/${member.member}/api-keys`, {
      method: 'POST',
      headers,
      agent: false,
    });
    await once(slow, 'continue');
    await member.changePassword(password, next);
    const [answer] = await once(slow.end('{"name": "Late"}'), 'response');
    expect(answer.resume().statusCode).toBe(401);
    expect(await all(member.credentials.list(member.member))).toEqual([]);
  });
});

test.concurrent('a certificate is added only with a signature of its key, made for that member', async () => {
  const [{ credentials, member }, identity] = [await system.member('member'), issue()];
  for (const unproven of [
    newCertificateOf(member, { ...identity, key: issue().key }),
    newCertificateOf('another member', identity),
    { ...newCertificateOf(member, identity), signature: '' },
  ])
    await expect(credentials.addCertificate(member, unproven)).rejects.toMatchObject(
      refusal('invalid_request', 'signature'),
    );
  expect((await credentials.addCertificate(member, newCertificateOf(member, identity))).status).toBe(
    'active',
  );
});

describe('an OIDC token', () => {
  test.concurrent('stands for the member of its subject, until that is revoked', async () => {
    const [member, other] = await Promise.all([system.member('member'), system.member('other')]);
    const { id, sub, token } = await subjectFor(member);
    expect(JSON.stringify(await all(system.admin.audit.actions({ member: member.member })))).not.toContain(
      token,
    );
    const claim = other.credentials.addSubject(other.member, { name: 'Twice', token });
    await expect(claim).rejects.toMatchObject({ code: 'already_exists' });
    const expectEnded = await occupy(member, await provider.token({ sub, aud: ['other', 'quayside'] }));
    await member.credentials.revoke(member.member, id);
    await expectEnded();
  });

  test.concurrent(
    'is refused unless issuer, audience, algorithm, signature, times and subject are right',
    async () => {
      const member = await system.member('member');
      const { sub } = await subjectFor(member);
      const now = Date.now() / 1000;
      const faulty: [string | Promise<string>, string][] = [
        [provider.token({ sub, iss: `${provider.url}/other` }), 'another issuer'],
        [provider.token({ sub, aud: 'another service' }), '"aud"'],
        [provider.token({ sub, exp: now - 1 }), 'expired'],
        [provider.token({ sub, exp: undefined }), '"exp"'],
        [provider.token({ sub, nbf: now + 600 }), '"nbf"'],
        [provider.token({}), '"sub"'],
        [provider.token({ sub: sub.toUpperCase() }), 'subject is unknown'],
        [provider.token({ sub }, 'HS256', new Uint8Array(32)), '"alg"'],
        [provider.token({ sub }, 'ES256', (await generateKeyPair('ES256')).privateKey), 'signature'],
        [new UnsecuredJWT({ sub, iss: provider.url, aud: 'quayside', exp: now + 600 }).encode(), '"alg"'],
        ['a.b.c', 'not valid'],
      ];
      for (const [token, cause] of faulty) expectProblem(await whoIs(bearing(await token, url)), 401, cause);
      expect((await whoIs(bearing(await provider.token({ sub }), url))).status).toBe(200);
      for (const [token, cause] of faulty.filter(([, cause]) => cause !== 'subject is unknown')) {
        const adding = member.credentials.addSubject(member.member, { name: 'Unproven', token: await token });
        await expect(adding).rejects.toMatchObject(refusal('invalid_request', cause));
      }
    },
  );

  test.concurrent('ends its socket when it expires, and the SDK goes on with the next', async () => {
    const member = await system.member('member');
    const { sub } = await subjectFor(member);
    let issued = 0;
    const token = () => provider.token(issued++ === 0 ? { sub, exp: Date.now() / 1000 + 2 } : { sub });
    const application = await open({ url, token });
    await eventually(() => expect(issued).toBe(2));
    expect((await application.send({ member: 'admin' }, 'Still here')).status).toBe('published');
  });

  test.concurrent('waits for an issuer that is away, and follows it to a new key', async () => {
    const own = await new Provider().start();
    const gateway = await system.addGateway(own.settings);
    const member = await system.member('member', gateway.url);
    await own.server.stop();
    expectProblem(await whoIs(bearing(await own.token({ sub: 'early' }), gateway.url)), 503, "issuer's keys");
    await own.server.start();
    const { sub } = await eventually(() => subjectFor(member, own));
    const ask = async () => whoIs(bearing(await own.token({ sub }), gateway.url));
    expect((await ask()).status).toBe(200);
    const fetches = own.server.calls.length;
    await ask();
    expect(own.server.calls).toHaveLength(fetches);
    await own.addKey();
    await eventually(async () => expect((await ask()).status).toBe(200));
    await own.server.stop();
  });
});

test('members are told once of keys and certificates that are about to expire, but not of replaced ones', async () => {
  const member = await system.member('member');
  const { credentials, member: name } = member;
  const [replaced, short, key] = [
    await keyFor(member),
    await keyFor(member, 3600),
    await keyFor(member, 86_400 * 5),
  ];
  await credentials.rotate(name, replaced.id);
  const identity = issue({ days: 20 });
  const certificate = await credentials.addCertificate(name, {
    name: 'Archive',
    certificate: identity.cert,
    key: identity.key,
  });
  const channel = await channelOf(member, { [name]: 'read' });
  await member.webhooks.set(channel, {
    url: 'https://127.0.0.1/unused',
    clientCertificate: identity.cert + identity.key,
  });
  await system.query(`UPDATE credentials SET created_at = created_at - interval '300 days' WHERE id <> $1`, [
    short.id,
  ]);

  // A gateway looks when it starts, and then hourly.
  await Promise.all([system.addGateway(), system.addGateway()]);
  const warnings: object[] = [];
  await member.receive(member.mailbox, (message) => {
    if (!message.type?.includes('issued')) warnings.push(message.json() as object);
  });
  await eventually(() => expect(warnings.at(-1)).toMatchObject({ use: 'webhook', at: channel }));
  await system.admin.send(member.mailbox, { isLast: true });
  await eventually(() => expect(warnings.at(-1)).toEqual({ isLast: true }));
  expect(warnings).toMatchObject([
    { id: key.id },
    { id: certificate.id },
    { use: 'webhook' },
    { isLast: true },
  ]);
});

test("a key's last use is noted, at the latest when the gateway stops", async () => {
  const member = await system.member('member');
  const [used] = [await keyFor(member), await keyFor(member)];
  const gateway = await system.addGateway();
  await whoIs(bearing(used.key, gateway.url));
  await gateway.stop();
  const listed = await all(member.credentials.list(member.member));
  expect(listed).toMatchObject([{ lastUsedAt: expect.any(String) }, { lastUsedAt: null }]);
});
