import { randomBytes } from 'node:crypto';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { type Gateway, limits, type SendOptions } from '../../sdk/index.js';
import { expectProblem, form, formType, part } from './client.js';
import { useScene } from './scene.js';

const scene = useScene();
const largest = randomBytes(8 * 1024 * 1024);
const tooLarge = Buffer.concat([largest, Buffer.from('x')]);
let sdk: Gateway;

beforeAll(async () => {
  sdk = await scene.system.connect('sender');
});

async function expectBody(expected: Buffer) {
  const [{ bodyBase64 }] = await scene.receive(1, { base64: true });
  expect(Buffer.from(bodyBase64, 'base64').equals(expected)).toBe(true);
}

const ownHeaders = (count: number, prefix = '') =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}h${index}`, 'x']));

describe('over HTTP', () => {
  describe.each([
    ['of a stated length', (body: Buffer) => ({ body })],
    ['in chunks', (body: Buffer) => ({ body, headers: { 'transfer-encoding': 'chunked' } })],
    [
      'in a form',
      (body: Buffer) => ({ body: form(part('name=body', body)), headers: { 'content-type': formType } }),
    ],
  ])('a body %s', (_name, request) => {
    test('may be empty, or exactly 8 MiB', async () => {
      for (const body of [Buffer.alloc(0), largest]) {
        expect((await scene.send(request(body))).status).toBe(201);
        await expectBody(body);
      }
    });

    test('may not be one byte more', async () => {
      expectProblem(await scene.send(request(tooLarge)), 413, 'body must not be larger than 8388608 bytes');
    });
  });

  test('what is announced as too large is refused before it is sent', async () => {
    const announce = (path: string, size: number) =>
      scene.sender.raw(scene.sender.head('POST', path, `Content-Length: ${size}`));
    expectProblem(await announce('/v1/attachments', 2 ** 31 + 1), 413, 'larger than 2147483648 bytes');
    expectProblem(await announce(scene.messagesPath, 2 ** 40), 413, 'larger than 8388608 bytes');
    expectProblem(await announce('/v1/channels', 2 ** 20 + 1), 413, 'larger than 1048576 bytes');
  });

  test("a visitor's body may be 64 KiB, and no more", async () => {
    const send = (size: number) =>
      scene.stranger.call('POST', '/v1/visitor/messages', { body: 'x'.repeat(size) });
    expect((await send(65_536)).status).toBe(201);
    expectProblem(await send(65_537), 413, 'larger than 65536 bytes');
  });

  test('a message may have 32 attachments, and no more', async () => {
    const send = (count: number) => {
      const parts = [...Array(count).fill(part('name=attachment', 'x')), part('name=body', '')];
      return scene.send({ body: form(...parts), headers: { 'content-type': formType } });
    };
    await send(32);
    expect((await scene.receive())[0].attachments).toHaveLength(32);
    for (const count of [33, 5000])
      expectProblem(await send(count), 413, 'attachments must not be more than 32');
  });

  test.each(['Quayside-Type', 'Quayside-Correlation-Id', 'Quayside-Ordering-Key', 'Idempotency-Key'])(
    '%s may be given once, with 1 to 256 characters',
    async (name) => {
      const send = (value: string | string[]) => scene.send({ headers: { [name]: value } });
      expect((await send('x'.repeat(256))).status).toBe(201);
      await scene.receive();
      for (const value of ['', 'x'.repeat(257)])
        expectProblem(await send(value), 400, `${name} must have 1 to 256`);
      expectProblem(await send(['a', 'b']), 400, `${name} must be given once`);
    },
  );

  test.each(['0', '-1', 'soon', '', '1e99', 'Infinity'])('an expiry of %j is refused', async (value) => {
    const name = 'Quayside-Expires-In-Seconds';
    expectProblem(await scene.send({ headers: { [name]: value } }), 400, `${name} must be a number above 0`);
  });

  test("the sender's own headers may be 64, of 8 KiB together", async () => {
    await scene.send({ headers: ownHeaders(64, 'quayside-header-') });
    await scene.send({ headers: { 'quayside-header-a': '%C3%A9'.repeat(4095) + 'x' } });
    expect(await scene.receive(2)).toMatchObject([
      { headers: ownHeaders(64) },
      { headers: { a: `${'é'.repeat(4095)}x` } },
    ]);
    expectProblem(await scene.send({ headers: ownHeaders(65, 'quayside-header-') }), 413, 'more than 64');
    expectProblem(
      await scene.send({ headers: { 'quayside-header-a': 'x'.repeat(8192) } }),
      413,
      '8192 bytes',
    );
  });

  test('a name may have 100 characters, however many bytes they take', async () => {
    const han = String.fromCodePoint(...Array.from({ length: 100 }, (_, index) => 0x20000 + 97 * index));
    for (const name of ['x'.repeat(100), han, 'ﷺ'.repeat(100)]) {
      for (const path of ['/v1/members', '/v1/channels']) {
        expect((await scene.admin.call('POST', path, { json: { name } })).status).toBe(201);
        expect((await scene.admin.call('GET', `${path}/${encodeURIComponent(name)}`)).json.name).toBe(name);
        const longer = { json: { name: `${name}x` } };
        expectProblem(await scene.admin.call('POST', path, longer), 400, /^name .* 100 characters/);
      }
      const mailbox = `/v1/members/${encodeURIComponent(name)}/messages`;
      expect((await scene.sender.call('POST', mailbox)).status).toBe(201);
    }
  });
});

describe('through the SDK', () => {
  test('a body may be empty, or exactly 8 MiB with the largest header', async () => {
    const field = '\u0001'.repeat(limits.fieldLength);
    const header = {
      type: field,
      correlationId: field,
      headers: { a: '\u0001'.repeat(limits.headerBytes - 1) },
    };
    for (const body of [Buffer.alloc(0), largest]) {
      expect(await sdk.send('news', body, header)).toMatchObject({ status: 'published' });
      await expectBody(body);
    }
  });

  test.each<[string, unknown, SendOptions, string]>([
    ['body', tooLarge, {}, 'too_large'],
    ['body', 'é'.repeat(largest.length / 2 + 1), {}, 'too_large'],
    ['body', 'half \ud800', {}, 'invalid_request'],
    ['headers', '', { headers: ownHeaders(65) }, 'too_large'],
    ['headers', '', { headers: { a: 'x'.repeat(8192) } }, 'too_large'],
    ['headers.a', '', { headers: { a: '\0' } }, 'invalid_request'],
    ['type', '', { type: 'x'.repeat(257) }, 'invalid_request'],
    ['correlationId', '', { correlationId: '\udc00' }, 'invalid_request'],
    ['contentType', '', { contentType: 'a/b\r\nX: y' }, 'invalid_request'],
    ['attachments', '', { attachments: Array(33).fill({ name: 'a', data: 'x' }) }, 'too_large'],
  ])(
    'a faulty %s is refused by name, and the next message flows (%#)',
    async (field, body, options, code) => {
      const [refused, next] = await Promise.allSettled([
        sdk.send('news', body, options),
        sdk.send('news', 'next'),
      ]);
      expect(refused).toMatchObject({ reason: { code, details: { errors: [{ field }] } } });
      expect(next).toMatchObject({ value: { status: 'published' } });
      await expectBody(Buffer.from('next'));
    },
  );

  test.each(['', 'a\0', '\ud800', 'x'.repeat(257)])(
    'a faulty channel name is refused (%#)',
    async (channel) => {
      await expect(sdk.send(channel, 'text')).rejects.toMatchObject({ code: 'invalid_request' });
      await expect(sdk.receive(channel, () => {})).rejects.toMatchObject({ code: 'invalid_request' });
    },
  );
});
