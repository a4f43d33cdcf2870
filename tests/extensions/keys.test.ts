import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { calculateJwkThumbprint } from 'jose';
import { generateKeys } from '../../sdk/keyring.js';
import { useKeyedMembers } from './keys-support.js';

const { system, member, connectAs, overHttp } = useKeyedMembers();

const curve = (namedCurve = 'P-256') => generateKeyPairSync('ec', { namedCurve });
const pem = (key, type = 'spki') => key.export({ type, format: 'pem' }) as string;
const jwk = (key) => key.export({ format: 'jwk' });

async function newcomer() {
  const gateway = await system.member('agency');
  const client = await overHttp(gateway);
  const path = `/v1/members/${gateway.member}/keys`;
  return {
    gateway,
    client,
    path,
    register: (key, use?) => client.call('POST', path, { json: { key, use } }),
  };
}

describe('registering', () => {
  test('finds the same key in every form in which it is saved', async () => {
    const { gateway, register } = await newcomer();
    const { publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const id = await calculateJwkThumbprint(jwk(publicKey));
    expect(await register(pem(publicKey), 'signing')).toMatchObject({ status: 201, json: { id } });
    for (const form of [
      pem(publicKey, 'pkcs1'),
      `\ufeff${pem(publicKey).replaceAll('\n', '\r\n')}`,
      `Bag Attributes\n    friendlyName: ours\n${pem(publicKey).trimEnd()}`,
      { ...jwk(publicKey), kid: 'ours', alg: 'RS256', key_ops: ['verify'] },
      `\ufeff${JSON.stringify(jwk(publicKey), null, 2)}\n`,
    ])
      expect(await register(form, 'signing')).toMatchObject({ status: 200, json: { id } });
    expect(await gateway.keys.list()).toEqual([
      {
        id,
        jwk: jwk(publicKey),
        use: 'signing',
        status: 'active',
        registeredAt: expect.any(String),
        endedAt: null,
      },
    ]);
  });

  test('takes the key out of a certificate', async () => {
    const { register } = await newcomer();
    const certificate = readFileSync(new URL('keys-certificate.pem', import.meta.url), 'utf8');
    expect((await register(certificate, 'signing')).json.jwk).toMatchObject({ kty: 'EC', crv: 'P-256' });
  });

  test('asks what a key is for only if the key does not say', async () => {
    const { register } = await newcomer();
    const edwards = pem(generateKeyPairSync('ed25519').publicKey);
    expect((await register(edwards, 'encryption')).json.detail).toBe('use must be signing for this key');
    expect((await register(edwards)).json.use).toBe('signing');
    expect((await register({ ...jwk(curve().publicKey), use: 'enc' })).json.use).toBe('encryption');
    expect((await register(pem(curve().publicKey))).json.errors).toMatchObject([{ field: 'use' }]);
  });

  test('refuses a private key, and neither stores nor repeats it', async () => {
    const { gateway, register } = await newcomer();
    const { privateKey, publicKey } = curve();
    const { d } = jwk(privateKey);
    const secrets = [d, ...['pkcs8', 'sec1'].map((type) => pem(privateKey, type).split('\n')[1])];
    for (const form of [
      jwk(privateKey),
      JSON.stringify(jwk(privateKey)),
      { keys: [jwk(privateKey)] },
      `{"d": ${d}`,
      pem(privateKey, 'pkcs8'),
      pem(publicKey) + pem(privateKey, 'sec1'),
      { kty: 'oct', k: d },
    ]) {
      const { status, bytes } = await register(form, 'signing');
      expect([status, secrets.filter((secret) => bytes.includes(secret))]).toEqual([400, []]);
    }
    expect((await register(pem(privateKey, 'pkcs8'))).json.detail).toContain('is a private key');
    expect(await gateway.keys.list()).toEqual([]);
    const tables = await system.query(
      `SELECT query_to_xml('TABLE ' || quote_ident(tablename), true, true, '')::text AS rows
       FROM pg_tables WHERE schemaname = 'public'`,
    );
    expect(JSON.stringify(tables)).toContain(gateway.member);
    expect(secrets.filter((secret) => JSON.stringify(tables).includes(secret))).toEqual([]);
  });

  test('refuses a key that is weak, of an unknown kind or of no use', async () => {
    const { register } = await newcomer();
    for (const key of [
      pem(generateKeyPairSync('rsa', { modulusLength: 1024 }).publicKey),
      pem(curve('secp256k1').publicKey),
      pem(curve('brainpoolP256r1').publicKey),
      { ...jwk(curve().publicKey), y: jwk(curve().publicKey).y },
      { kty: 'OKP', crv: 'X25519', x: Buffer.alloc(32).toString('base64url') },
      'ssh-ed25519 AAAA',
      '',
    ])
      expect((await register(key, 'encryption')).json).toMatchObject({
        status: 400,
        errors: [{ field: 'key' }],
      });
  });

  test('the SDK sends only the public half, and can do so at every start', async () => {
    const agency = await member('agency');
    await agency.keys.retire(agency.signingKey.id);
    const { privateKey } = curve('P-384');
    await agency.keys.register(Buffer.from(pem(privateKey, 'pkcs8')), { use: 'signing' });
    const again = await connectAs(agency.member, { keys: [JSON.stringify(agency.privateKeys), privateKey] });
    expect((await again.keys.register()).map(({ status }) => status)).toEqual([
      'retired',
      'active',
      'active',
    ]);
    expect(JSON.stringify(await again.keys.list())).not.toContain('"d"');
  });

  test('connect says what is wrong with its keys', async () => {
    const { publicKey, privateKey } = curve();
    const locked = privateKey.export({
      type: 'pkcs8',
      format: 'pem',
      cipher: 'aes-256-cbc',
      passphrase: 'x',
    });
    await expect(connectAs('admin', { keys: publicKey })).rejects.toThrow('keys must be private keys');
    await expect(connectAs('admin', { keys: locked })).rejects.toThrow('has a passphrase');
    await expect(connectAs('admin', { keys: 'keys.json' })).rejects.toThrow('must be one JWK, or PEM');
    await expect(connectAs('admin', { keys: [undefined] })).rejects.toThrow('key is missing');
  });
});

describe('rights', () => {
  test("an administrator can revoke a member's key, but neither add nor retire one", async () => {
    const [agency, other] = await Promise.all([member('agency'), member('other')]);
    const path = `/v1/members/${agency.member}/keys`;
    const { id } = agency.signingKey;
    for (const client of [await overHttp(system.admin), await overHttp(other)]) {
      const json = { key: pem(curve().publicKey), use: 'signing' };
      expect((await client.call('POST', path, { json })).status).toBe(403);
      expect((await client.call('POST', `${path}/${id}/retire`)).status).toBe(403);
    }
    await expect(other.keys.revoke(id, { member: agency.member })).rejects.toMatchObject({
      code: 'forbidden',
    });
    await system.admin.keys.revoke(id, { member: agency.member, reason: 'Leaked' });
    expect(await other.keys.list(agency.member)).toMatchObject([
      { id, status: 'revoked', reason: 'Leaked' },
      { status: 'active' },
    ]);
  });

  test("only a writer is shown a channel's keys", async () => {
    const { client } = await newcomer();
    await system.admin.channels.create({ name: 'closed' });
    expect((await client.call('GET', '/v1/channels/closed/keys')).status).toBe(403);
  });
});

describe('the list', () => {
  test('a key that has ended does not come back', async () => {
    const agency = await member('agency');
    const { id, jwk } = agency.signingKey;
    await agency.keys.revoke(id);
    expect((await agency.keys.retire(id)).status).toBe('revoked');
    await expect(agency.keys.register(jwk, { use: 'signing' })).rejects.toMatchObject({ code: 'conflict' });
  });

  test('has five active keys for each use at most', async () => {
    const agency = await member('agency');
    for (let count = 1; count < 5; count++) await agency.keys.register(await generateKeys());
    await expect(agency.keys.register(await generateKeys())).rejects.toThrow('retire one first');
  });

  test('forgets the key that ended first once it is full', async () => {
    const agency = await member('agency');
    const ended = Array.from({ length: 98 }, (_, place) => ({
      ...agency.signingKey,
      id: `old-${place}`,
      status: 'retired',
      endedAt: new Date(place === 40 ? 0 : 1000).toISOString(),
    }));
    await system.query('UPDATE members SET keys = keys || $2 WHERE name = $1', [
      agency.member,
      JSON.stringify(ended),
    ]);
    await agency.keys.register(curve().publicKey, { use: 'signing' });
    const ids = (await agency.keys.list()).map(({ id }) => id);
    expect([ids.length, ids[0], ids.includes('old-40')]).toEqual([100, agency.signingKey.id, false]);
  });
});
