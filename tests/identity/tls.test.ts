import { randomBytes, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { connect as handshake, type ConnectionOptions } from 'node:tls';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { type Servers, startServers } from '../../cli/launcher/index.js';
import { portChooser } from '../../cli/launcher/ports.js';
import { createLog } from '../../platform/log.js';
import { readSettings } from '../../platform/settings.js';
import { type Gateway, visit } from '../../sdk/index.js';
import { freshEnvironment, password, query, System, unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { type Identity, issue } from './authority.js';
import { Provider } from './provider.js';
import { channelOf, noticeTo, refusal, useConnections } from './scene.js';

const directory = mkdtempSync(join(tmpdir(), 'quayside-tls-'));
const authority = issue();
const ca = authority.cert;
const server = issue({ by: authority });
const open = useConnections();
const system = new System();
const provider = new Provider(server);
let servers: Servers;
let admin: Gateway;

function file(name: string, content: string) {
  writeFileSync(join(directory, name), content, { mode: 0o600 });
  return join(directory, name);
}

const files = {
  ca: file('ca.pem', ca),
  cert: file('cert.pem', server.cert),
  key: file('key.pem', server.key),
};
const otherCa = file('other.pem', issue().cert);

/** A RabbitMQ that wants a client certificate, and a PostgreSQL that takes TLS only. Returns their URLs. */
async function startSecureServers() {
  const port = await portChooser()();
  mkdirSync(join(directory, 'rabbitmq-1/conf.d'), { recursive: true });
  const options = {
    cacertfile: files.ca,
    certfile: files.cert,
    keyfile: files.key,
    verify: 'verify_peer',
    fail_if_no_peer_cert: true,
  };
  const lines = Object.entries(options).map(([name, value]) => `ssl_options.${name} = ${value}\n`);
  file('rabbitmq-1/conf.d/tls.conf', `listeners.ssl.1 = 127.0.0.1:${port}\n${lines.join('')}`);
  servers = await startServers({ directory });

  const { uid, gid } = statSync(join(directory, 'postgres/data'));
  for (const [name, pem] of Object.entries({ 'server.crt': server.cert, 'server.key': server.key }))
    chownSync(file(`postgres/data/${name}`, pem), uid, gid);
  await query(servers.databaseUrl, 'ALTER SYSTEM SET ssl = on');
  file('postgres/data/pg_hba.conf', 'hostssl all all 127.0.0.1/32 scram-sha-256\n');
  await servers.postgres.stop();
  await servers.postgres.start();
  return [
    `${servers.amqpUrl.replace('amqp:', 'amqps:').replace(/\d+$/, String(port))}?cacertfile=${files.ca}&certfile=${files.cert}&keyfile=${files.key}`,
    servers.databaseUrl.replace('sslmode=disable', `sslmode=verify-full&sslrootcert=${files.ca}`),
  ] as const;
}

beforeAll(async () => {
  system.environment = Object.assign(
    await freshEnvironment(...(await startSecureServers())),
    (await provider.start()).settings,
    {
      QUAYSIDE_TLS_CERT: files.cert,
      QUAYSIDE_TLS_KEY: files.key,
      QUAYSIDE_TLS_CLIENT_CA: files.ca,
      QUAYSIDE_TLS_CA: files.ca,
    },
  );
  await system.addGateway();
  await system.addGateway();
  admin = await open({ url: system.url, member: 'admin', password, tls: { ca } });
}, 180_000);

afterAll(async () => {
  await Promise.all([system.stop(), provider.server.stop()]);
  await servers.stop();
  rmSync(directory, { recursive: true });
}, 60_000);

async function register(url = system.url) {
  const { name } = await admin.members.register({ name: unique('member'), password });
  return open({ url, member: name, password, tls: { ca } });
}

async function whoShows(identity: Partial<Identity>, headers = {}) {
  const request = get(`${system.url}/v1/sessions/current`, { ca, ...identity, headers, agent: false });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  const { name, detail } = (await json(response)) as Record<string, string>;
  return name ?? detail;
}

async function certificateAt(url: string, options: ConnectionOptions = {}) {
  const socket = handshake({ host: '127.0.0.1', port: Number(new URL(url).port), ca, ...options });
  await once(socket, 'secureConnect');
  const { fingerprint256 } = socket.getPeerCertificate();
  socket.destroy();
  return fingerprint256;
}

function watchedLog() {
  const log = createLog('error');
  const warn = jest.spyOn(log, 'warn');
  return { log, warnings: () => JSON.stringify(warn.mock.calls) };
}

describe('with TLS on every link, under a private authority', () => {
  test.concurrent('large messages and attachments cross two gateways whole', async () => {
    const [owner, reader] = [await register(), await register(system.gateways[1].url)];
    const channel = await channelOf(owner, { [reader.member]: 'use', [owner.member]: 'read' });
    const bodies = [10, 3_000_000, 70_000, 900_000].map((size) => randomBytes(size));
    await owner.send(channel, bodies[0], { attachments: [{ name: 'plan', data: bodies[1] }] });
    await Promise.all(bodies.slice(1).map((body) => owner.send(channel, body)));
    // The first gateway runs the channel by now, so the second must ask it for this verdict.
    expect((await reader.send(channel, 'Back')).status).toBe('held');
    const messages = reader.messages(channel);
    for (const body of bodies) {
      const message = (await messages.next()).value!;
      expect(body.equals(message.body)).toBe(true);
      if (body === bodies[0]) expect(bodies[1].equals(await message.readAttachment(0))).toBe(true);
    }
    await messages.return();
  });

  test.concurrent('a client that does not know the authority is told so', async () => {
    const untrusting = open({ url: system.url, member: 'admin', password });
    await expect(untrusting).rejects.toMatchObject(refusal('unavailable', 'certificate'));
    expect((await visit(system.url, { ca }).send('Hello')).status).toBe('published');
  });

  test.concurrent("a request that offers HTTP/2, as Java's does, is answered", async () => {
    expect(await whoShows({}, { connection: 'Upgrade', upgrade: 'h2c' })).toContain('Log in');
  });

  test.concurrent('a suite without forward secrecy or with CBC is refused', async () => {
    const old = { maxVersion: 'TLSv1.2', ciphers: 'ECDHE-ECDSA-AES128-SHA256' } as const;
    await expect(certificateAt(system.url, old)).rejects.toMatchObject({
      message: expect.stringMatching(/handshake|disconnected/),
    });
    expect(await certificateAt(system.url, { maxVersion: 'TLSv1.2' })).toBeDefined();
  });

  test.concurrent('the OIDC issuer is trusted by the same authority', async () => {
    const member = await register();
    const token = await provider.token({ sub: 'over TLS' });
    await member.credentials.addSubject(member.member, { name: 'Portal', token });
    expect(await whoShows({}, { authorization: `Bearer ${token}` })).toBe(member.member);
  });

  test('servers with a certificate of another authority or name are not used, and the cause is named', async () => {
    const { QUAYSIDE_DATABASE_URL: databaseUrl, QUAYSIDE_AMQP_URL: amqpUrl } = system.environment;
    await expect(
      system.addGateway({ QUAYSIDE_DATABASE_URL: databaseUrl.replace(files.ca, otherCa) }),
    ).rejects.toThrow(/QUAYSIDE_DATABASE_URL: .*certificate/);
    const misnamed = { QUAYSIDE_DATABASE_URL: databaseUrl.replace('127.0.0.1', 'localhost') };
    await expect(system.addGateway(misnamed)).rejects.toThrow(/does not match/);
    const { log, warnings } = watchedLog();
    const gateway = await system.addGateway({ QUAYSIDE_AMQP_URL: amqpUrl.replace(files.ca, otherCa) }, log);
    await eventually(() => expect(warnings()).toMatch(/Cannot connect to RabbitMQ.*certificate/));
    await gateway.stop();
  });

  test('a renewed certificate is served without a restart, a half-renewed one is not, and its end is announced', async () => {
    const [first, next] = [issue({ by: authority, days: 5 }), issue({ by: authority })];
    const { log, warnings } = watchedLog();
    const own = {
      QUAYSIDE_TLS_CERT: file('own.pem', first.cert),
      QUAYSIDE_TLS_KEY: file('own.key', first.key),
    };
    const { url } = await system.addGateway(own, log);
    expect(await noticeTo(admin, 'quayside.certificate.expiring')).toMatchObject({
      use: 'gateway',
      at: url,
    });
    const member = await register(url);

    file('own.pem', `\ufeffBag Attributes\n${ca}${next.cert}`.replaceAll('\n', '\r\n'));
    await eventually(() =>
      expect(warnings()).toContain('QUAYSIDE_TLS_KEY does not belong to QUAYSIDE_TLS_CERT'),
    );
    expect(await certificateAt(url)).toBe(new X509Certificate(first.cert).fingerprint256);
    file('own.key', next.key);
    await eventually(async () =>
      expect(await certificateAt(url)).toBe(new X509Certificate(next.cert).fingerprint256),
    );
    expect((await member.send({ member: 'admin' }, 'Still here')).status).toBe('published');
  });
});

describe('a client certificate', () => {
  async function certified(identity = issue({ by: authority })) {
    const member = await register();
    const { id } = await member.credentials.addCertificate(member.member, {
      name: 'Archive',
      certificate: identity.cert,
      key: identity.key,
    });
    return { member, identity, id };
  }

  test.concurrent('stands for its member over HTTP and in the SDK, until it is revoked', async () => {
    const { member, identity, id } = await certified();
    expect(await whoShows(identity)).toBe(member.member);
    const application = await open({ url: system.url, tls: { ca, ...identity } });
    expect((await application.send({ member: 'admin' }, 'Signed in')).status).toBe('published');
    await member.credentials.revoke(member.member, id);
    expect(await whoShows(identity)).toContain('unknown or revoked');
    expect(await application.closed).toMatchObject({ code: 'unauthenticated' });
  });

  test.concurrent('must be both registered and from the trusted authority', async () => {
    expect(await whoShows(issue({ by: authority }))).toContain('unknown or revoked');
    expect(await whoShows((await certified(issue())).identity)).toContain('not trusted');
  });

  test.concurrent('does not count in what a page of another site makes a browser send', async () => {
    const { member, identity } = await certified();
    for (const headers of [
      { 'sec-fetch-site': 'cross-site' },
      { 'sec-fetch-site': 'same-site' },
      { origin: 'https://other.example' },
    ])
      expect(await whoShows(identity, headers)).toContain('another site');
    expect(await whoShows(identity, { 'sec-fetch-site': 'same-origin', origin: system.url })).toBe(
      member.member,
    );
  });

  test.concurrent('is registered with its chain in any order, but never with its key', async () => {
    const { credentials, member } = await register();
    const { cert, key } = issue({ by: authority });
    const add = (certificate: string) =>
      credentials.addCertificate(member, { name: 'Archive', certificate, key });
    await expect(add(cert + key)).rejects.toMatchObject(refusal('invalid_request', 'private key'));
    await expect(add('MIIB')).rejects.toMatchObject(refusal('invalid_request', 'must be PEM'));
    expect((await add(ca + cert)).identifier).toBe(new X509Certificate(cert).fingerprint256);
  });
});

describe('the settings', () => {
  const read = (more: object) => () =>
    readSettings({
      QUAYSIDE_AMQP_URL: 'amqp://a',
      QUAYSIDE_DATABASE_URL: 'postgres://a',
      QUAYSIDE_SECRET_KEY: 'k'.repeat(32),
      ...more,
    });

  test.each(['0.0.0.0', '::', '192.0.2.1', 'gateway.example', '127.0.0.1.example'])(
    'refuse plain HTTP on %s, unless a TLS proxy is declared',
    (QUAYSIDE_HOST) => {
      expect(read({ QUAYSIDE_HOST })).toThrow('QUAYSIDE_TLS_PROXY=true');
      expect(read({ QUAYSIDE_HOST, QUAYSIDE_TLS_PROXY: 'false' })).toThrow('QUAYSIDE_TLS_PROXY=true');
      expect(read({ QUAYSIDE_HOST, QUAYSIDE_TLS_PROXY: 'true' })).not.toThrow();
      expect(read({ QUAYSIDE_HOST, QUAYSIDE_TLS_CERT: 'a', QUAYSIDE_TLS_KEY: 'b' })).not.toThrow();
    },
  );

  test.each(['127.0.0.2', '::1', 'localhost'])('allow plain HTTP on %s', (QUAYSIDE_HOST) => {
    expect(read({ QUAYSIDE_HOST })).not.toThrow();
  });

  test.each([
    [{ QUAYSIDE_TLS_CERT: 'a' }, 'set together'],
    [{ QUAYSIDE_TLS_CLIENT_CA: 'a' }, 'needs QUAYSIDE_TLS_CERT'],
    [{ QUAYSIDE_OIDC_ISSUER: 'https://login.example' }, 'QUAYSIDE_OIDC_AUDIENCE'],
    [{ QUAYSIDE_OIDC_ISSUER: 'http://login.example', QUAYSIDE_OIDC_AUDIENCE: 'a' }, 'https://'],
  ])('name what is wrong with %j', (more, cause) => {
    expect(read(more)).toThrow(cause);
  });
});
