import { randomBytes } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { removeExpired } from '../../../broker/upkeep/retention.js';
import { answer, type Call } from '../../support/endpoint.js';
import { all, eventually } from '../../support/waiting.js';
import { attemptsOf, useWebhooks } from './scene.js';

const { system, listen, subscribed, hooked } = useWebhooks();

function isSignedWith(secret: string, { body, headers }: Pick<Call, 'body' | 'headers'>) {
  try {
    new Webhook(secret).verify(body, headers, { jsonParse: false });
    return true;
  } catch {
    return false;
  }
}

test.concurrent('the signature covers the very bytes of the body, JSON or not', async () => {
  const { owner, channel, endpoint, secret } = await hooked();
  await owner.send(channel, { applicant: 'Café Sol' });
  await owner.send(channel, Buffer.from([0, 255, 128]));
  const [json, binary] = [await endpoint.call(1), await endpoint.call(2)];
  expect(new Webhook(secret).verify(json.body, json.headers)).toEqual({ applicant: 'Café Sol' });
  expect(json.headers['webhook-id']).not.toContain('.');
  expect(isSignedWith(secret, binary)).toBe(true);
  expect(isSignedWith(secret, { ...binary, body: Buffer.from([0, 254, 128]) })).toBe(false);
});

test.concurrent('during a rotation old and new secrets verify, and afterwards only the new', async () => {
  const { owner, reader, channel, endpoint, secret: first } = await hooked();
  const third = `whsec_${randomBytes(24).toString('base64')}`;
  const second = (await reader.webhooks.rotateSecret(channel)).secret!;
  const verifying = async () => {
    const number = endpoint.calls.length + 1;
    await owner.send(channel, 'signed');
    const call = await endpoint.call(number);
    return [first, second, third].filter((secret) => isSignedWith(secret, call));
  };
  expect(await verifying()).toEqual([first, second]);
  expect(await reader.webhooks.rotateSecret(channel, { secret: third })).not.toHaveProperty('secret');
  expect(await verifying()).toEqual([first, second, third]);
  await reader.webhooks.rotateSecret(channel, { secret: third, overlapSeconds: 0.5 });
  await eventually(async () => expect(await verifying()).toEqual([third]));
});

test.concurrent('a change leaves omitted settings as they are, and shows no secret again', async () => {
  const settings = { bearerToken: 'tok-123\n', timeoutSeconds: 5 };
  const { owner, reader, channel, endpoint, secret } = await hooked(undefined, settings);
  const changed = await reader.webhooks.set(channel, { url: `${endpoint.url}/v2?x=1` });
  expect(changed).toMatchObject({ timeoutSeconds: 5, format: 'raw', hasBearerToken: true });
  expect(JSON.stringify([changed, await reader.webhooks.get(channel)])).not.toMatch(/whsec_|tok-123/);
  await owner.send(channel, 'moved');
  const call = await endpoint.call(1);
  expect([call.request.url, call.headers.authorization]).toEqual(['/hook/v2?x=1', 'Bearer tok-123']);
  expect(isSignedWith(secret, call)).toBe(true);
});

test.concurrent('a token does not follow the URL to another server', async () => {
  const { owner, reader, channel } = await hooked(undefined, { bearerToken: 'for-the-first' });
  const other = await listen();
  await expect(reader.webhooks.set(channel, { url: other.url })).rejects.toThrow(
    'bearerToken must be given again',
  );
  await reader.webhooks.set(channel, { url: other.url, bearerToken: null });
  await owner.send(channel, 'moved');
  expect((await other.call(1)).headers.authorization).toBeUndefined();
});

test.concurrent('an error page that quotes the token does not reveal it', async () => {
  const { owner, reader, channel } = await hooked(
    (call) => answer(call, 401, {}, call.headers.authorization),
    {
      bearerToken: 'very-secret',
    },
  );
  await owner.send(channel, 'refused');
  expect((await attemptsOf(reader, channel, 1))[0].error).toBe('The endpoint answered 401: Bearer (token)');
});

test.concurrent('faulty settings are refused by name, and nothing is stored', async () => {
  const [{ reader, channel }, { url }] = await Promise.all([subscribed(), listen()]);
  for (const [settings, field] of [
    [{}, 'url'],
    [{ url: 'not a URL' }, 'url'],
    [{ url: url.replace('http', 'ftp') }, 'url'],
    [{ url: url.replace('//', '//user:password@') }, 'url'],
    [{ url, secret: 'whsec_c2hvcnQ=' }, 'secret'],
    [{ url, secret: 'a pass phrase of more than thirty-two letters' }, 'secret'],
    [{ url, bearerToken: 'a\r\nb' }, 'bearerToken'],
    [{ url, caCertificate: 'ca.pem' }, 'caCertificate'],
    [{ url, clientKey: 'key.pem' }, 'clientCertificate'],
  ] as const) {
    await expect(reader.webhooks.set(channel, settings)).rejects.toMatchObject({
      code: 'invalid_request',
      details: { errors: [{ field }] },
    });
  }
  for (const call of [
    () => reader.webhooks.get(channel),
    () => reader.webhooks.rotateSecret(channel),
    () => reader.webhooks.remove(channel),
    () => all(reader.webhooks.attempts(channel)),
  ])
    await expect(call()).rejects.toMatchObject({ code: 'not_found' });
});

test.concurrent("neither owner nor administrator can set or see a reader's webhook", async () => {
  const { owner, reader, channel, endpoint } = await hooked();
  for (const other of [owner, system.admin]) {
    for (const source of [channel, reader.mailbox]) {
      await expect(other.webhooks.set(source, { url: endpoint.url })).rejects.toMatchObject({
        code: 'forbidden',
      });
      await expect(all(other.webhooks.attempts(source))).rejects.toMatchObject({ code: 'forbidden' });
    }
  }
});

test('a webhook ends with the right to read, and is then removed with its secrets', async () => {
  const { owner, reader, channel, endpoint } = await hooked();
  await owner.subscriptions.remove(channel, reader.member);
  await owner.subscriptions.set(channel, reader.member);
  await expect(reader.webhooks.get(channel)).rejects.toMatchObject({ code: 'not_found' });
  await removeExpired({ query: (text, values) => system.query(text, values) });
  expect(await system.query("SELECT FROM webhooks WHERE profile->>'url' = $1", [endpoint.url])).toEqual([]);
});
