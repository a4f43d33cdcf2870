import { afterAll, describe, expect, test } from '@jest/globals';
import { mayConnect } from '../../../platform/outbound/addresses.js';
import { Outbound, type OutboundRequest } from '../../../platform/outbound/client.js';
import { retryAfterMs } from '../../../platform/outbound/retry-after.js';
import { readSettings } from '../../../platform/settings.js';
import { Vault } from '../../../platform/vault.js';
import { answer, useEndpoints } from '../../support/endpoint.js';

describe('the address rule, as a function that connects to nothing', () => {
  test.each([
    ['loopback', '127.0.0.1 127.255.255.254 ::1'],
    ['private', '10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fc00::1 fd12::1 fec0::1'],
    ['link-local', '169.254.0.1 fe80::1 fe80::1%eth0'],
    ['unspecified, multicast and reserved', '0.0.0.0 0.1.2.3 :: 224.0.0.1 ff02::1 240.0.0.1 255.255.255.255'],
    ['documentation and test', '192.0.2.1 198.18.0.1 192.0.0.8 2001:db8::1 3fff::1 4000::1'],
    ['IPv4-mapped', '::ffff:127.0.0.1 ::ffff:7f00:1 ::ffff:10.0.0.1 0:0:0:0:0:FFFF:A9FE:1'],
    ['translated and tunnelled', '::7f00:1 ::ffff:0:a00:1 64:ff9b::a00:1 2002:7f00:1:: 2001::1'],
    ['malformed', 'localhost 0x7f.1 2130706433 127.1 010.0.0.1'],
  ])('refuses %s addresses', (_kind, addresses) => {
    expect(addresses.split(' ').filter((address) => mayConnect(address, []))).toEqual([]);
  });

  test('allows public addresses, also next to a private range', () => {
    const addresses = ['11.0.0.0', '172.15.255.255', '172.32.0.0', '2a00::1', '::ffff:11.0.0.0'];
    expect(addresses.filter((address) => !mayConnect(address, []))).toEqual([]);
  });

  test('allows what is listed, and nothing beside it', () => {
    const listed = ['10.20.0.0/16', '127.0.0.1', 'fd00::/64'];
    const allowed = ['10.20.3.4', '::ffff:10.20.3.4', '127.0.0.1', 'fd00::5'];
    const beside = ['10.21.0.0', '127.0.0.2', '::1', 'fd00:0:0:1::5'];
    expect([...allowed, ...beside].filter((address) => mayConnect(address, listed))).toEqual(allowed);
  });

  test.each(['intranet', '10.0.0.0/33', '10/8'])('the setting may not list %s', (entry) => {
    expect(() => readSettings({ QUAYSIDE_OUTBOUND_ALLOW: entry })).toThrow('QUAYSIDE_OUTBOUND_ALLOW must be');
  });
});

describe('the client', () => {
  const listen = useEndpoints();
  const [strict, open] = [new Outbound([]), new Outbound(['127.0.0.1'])];
  afterAll(() => Promise.all([strict.close(), open.close()]));
  const get = (client: Outbound, url: string, more?: Partial<OutboundRequest>) =>
    client.request({ method: 'GET', url, timeoutMs: 10_000, maxBytes: 100, ...more });

  test.each(['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])(
    'reaches a loopback server as %s only where that is listed',
    async (host) => {
      const endpoint = await listen();
      const url = endpoint.url.replace('127.0.0.1', host);
      await expect(get(strict, url)).rejects.toThrow('QUAYSIDE_OUTBOUND_ALLOW');
      expect(endpoint.calls).toEqual([]);
      // Not every machine has IPv6.
      if (!host.includes(':')) expect(await get(open, url)).toMatchObject({ status: 204 });
    },
  );

  test('returns a redirect, and does not follow it', async () => {
    const elsewhere = await listen();
    const { url } = await listen((call) => answer(call, 307, { location: elsewhere.url }));
    expect(await get(open, url)).toMatchObject({ status: 307 });
    expect(elsewhere.calls).toEqual([]);
  });

  test('takes an answer up to the size limit, and gives up on one that never ends', async () => {
    const exact = await listen((call) => answer(call, 200, {}, 'x'.repeat(100)));
    expect((await get(open, exact.url)).body).toHaveLength(100);
    const endless = await listen(({ response }) => response.write('x'.repeat(101)));
    await expect(get(open, endless.url)).rejects.toMatchObject({
      message: 'The answer is larger than 100 bytes',
      head: { status: 200 },
    });
  });

  test('gives up on a server that is silent, or stops half-way', async () => {
    for (const { url } of [await listen(() => {}), await listen(({ response }) => response.write('x'))])
      await expect(get(open, url, { timeoutMs: 200 })).rejects.toThrow('No complete answer within 200 ms');
  });

  test("stops with the caller's reason when its signal aborts", async () => {
    const leaving = new AbortController();
    const { url } = await listen(() => leaving.abort(new Error('No longer needed')));
    await expect(get(open, url, { signal: leaving.signal })).rejects.toThrow('No longer needed');
  });
});

test.each([
  ['120', 120_000],
  ['Fri, 01 Jan 2027 00:00:30 GMT', 30_000],
  ['Friday, 01-Jan-27 00:00:30 GMT', 30_000],
  ['Fri Jan  1 00:00:30 2027', 30_000],
  ['9'.repeat(400), 3_600_000],
  ['Thu, 31 Dec 2026 23:00:00 GMT', undefined],
  ['-5', undefined],
  ['soon', undefined],
])('Retry-After %# is read as seconds or as a date, and bounded', (value, expected) => {
  expect(retryAfterMs({ 'retry-after': value }, Date.UTC(2027, 0, 1))).toBe(expected);
});

test('a sealed secret opens only with its key, and in its place', async () => {
  const vault = new Vault('k'.repeat(32));
  const sealed = await vault.seal('webhook 1', { token: 'señal' });
  expect(await vault.open('webhook 1', sealed)).toEqual({ token: 'señal' });
  await expect(vault.open('webhook 2', sealed)).rejects.toMatchObject({ code: 'conflict' });
  await expect(new Vault('l'.repeat(32)).open('webhook 1', sealed)).rejects.toThrow('QUAYSIDE_SECRET_KEY');
});
