import { execFileSync } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { afterAll, expect, test } from '@jest/globals';
import type { WebhookSettings } from '../../../sdk/index.js';
import { attemptsOf, useWebhooks } from './scene.js';

const { listen, subscribed } = useWebhooks();
const directory = mkdtempSync(join(tmpdir(), 'quayside-certificates-'));
afterAll(() => rmSync(directory, { recursive: true }));

function issue(name: string, issuer?: string, address = '127.0.0.1') {
  const options = [
    `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`,
    `-keyout ${name}.key -out ${name}.pem -addext subjectAltName=IP:${address}`,
    ...(issuer ? [`-CA ${issuer}.pem -CAkey ${issuer}.key`] : []),
  ];
  execFileSync('openssl', options.join(' ').split(' '), { cwd: directory, stdio: 'pipe' });
  const read = (extension: string) => readFileSync(join(directory, `${name}.${extension}`), 'utf8');
  return { cert: read('pem'), key: read('key') };
}

const root = issue('root');
const issuing = issue('issuing', 'root');
const [server, client] = [issue('server', 'issuing'), issue('client', 'issuing')];
const serving = { key: server.key, cert: server.cert + issuing.cert };
const demanding = { ...serving, ca: root.cert, requestCert: true };

async function firstAttempt(tls: Parameters<typeof listen>[1], settings: WebhookSettings) {
  const [{ owner, reader, channel }, endpoint] = await Promise.all([subscribed(), listen(undefined, tls)]);
  const webhook = await reader.webhooks.set(channel, { url: endpoint.url, ...settings });
  await owner.send(channel, 'over TLS');
  const [attempt] = await attemptsOf(reader, channel, 1);
  return { reader, channel, endpoint, webhook, attempt };
}

test.concurrent.each([
  ['its root', root.cert],
  ['the authority that issued it', issuing.cert],
])("a server's certificate is trusted by way of %s", async (_name, caCertificate) => {
  expect((await firstAttempt(serving, { caCertificate })).attempt.outcome).toBe('acknowledged');
});

test.concurrent.each([
  ['an unknown authority', serving, {}, /certificate/],
  ['another authority', serving, { caCertificate: issue('stranger').cert }, /certificate/],
  ['another address', issue('misnamed', 'root', '127.0.0.2'), { caCertificate: root.cert }, /does not match/],
])('nothing is sent to a server with a certificate of %s', async (_name, tls, settings, error) => {
  const { attempt, endpoint } = await firstAttempt(tls, settings);
  expect(attempt).toMatchObject({ outcome: 'unavailable', error: expect.stringMatching(error) });
  expect(endpoint.calls).toEqual([]);
});

test.concurrent.each<[string, (pem: string) => string]>([
  ['as openssl writes it', (pem) => pem],
  ['with a byte order mark and Windows line ends', (pem) => `\ufeff${pem.replaceAll('\n', '\r\n')}`],
  ['with bag attributes', (pem) => `Bag Attributes\n    friendlyName: Prüfung\n${pem}`],
  ['indented', (pem) => pem.replace(/^/gm, '    ')],
  ['on one line', (pem) => pem.replaceAll('\n', ' ')],
  ['with escaped line ends', (pem) => pem.replaceAll('\n', '\\n')],
])('a client certificate is presented from PEM %s', async (_name, save) => {
  const { endpoint, webhook } = await firstAttempt(demanding, {
    caCertificate: save(root.cert),
    clientCertificate: save(client.cert + issuing.cert),
    clientKey: save(client.key),
  });
  expect(webhook).toMatchObject({ clientCertificate: { subject: 'CN=client' } });
  expect((endpoint.calls[0].request.socket as TLSSocket).authorized).toBe(true);
});

test.concurrent(
  'one file may hold the key and the chain, which do not follow the URL elsewhere',
  async () => {
    const olderForm = createPrivateKey(client.key).export({ type: 'sec1', format: 'pem' });
    const clientCertificate = olderForm + issuing.cert + client.cert;
    const { attempt, reader, channel } = await firstAttempt(demanding, {
      caCertificate: root.cert,
      clientCertificate,
    });
    expect(attempt.outcome).toBe('acknowledged');
    const { url } = await listen(undefined, demanding);
    await expect(reader.webhooks.set(channel, { url })).rejects.toThrow(
      'clientCertificate must be given again',
    );
  },
);

test.concurrent('a server that demands a client certificate gets nothing without one', async () => {
  const { attempt, endpoint } = await firstAttempt(demanding, { caCertificate: root.cert });
  expect(attempt.outcome).toBe('unavailable');
  expect(endpoint.calls).toEqual([]);
});

test.concurrent('certificates that could not work are refused, with the cause', async () => {
  const [{ reader, channel }, { url }] = await Promise.all([subscribed(), listen(undefined, serving)]);
  const locked = createPrivateKey(client.key)
    .export({ type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase: 'open sesame' })
    .toString();
  for (const [settings, cause] of [
    [{ clientCertificate: client.cert }, 'clientKey must be given'],
    [{ clientCertificate: client.cert, clientKey: server.key }, 'does not belong'],
    [{ clientCertificate: client.cert, clientKey: locked }, 'must not have a passphrase'],
    [{ caCertificate: root.cert.replace(/\n.{64}\n/, '\n') }, 'caCertificate cannot be used'],
    [{ caCertificate: root.cert, url: url.replace('https', 'http') }, 'url must be an https:// URL'],
  ] as const)
    await expect(reader.webhooks.set(channel, { url, ...settings })).rejects.toThrow(cause);
});
