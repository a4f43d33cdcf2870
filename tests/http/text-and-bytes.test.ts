import { describe, expect, test } from '@jest/globals';
import { basic, expectProblem, HttpClient } from './client.js';
import { useScene } from './scene.js';

const scene = useScene();

describe('names and text', () => {
  test.each([
    'Câmara Municipal d’Évora',
    '澳門市政署',
    'وزارة الصحة',
    'משרד הבריאות',
    'स्वास्थ्य मंत्रालय',
    'กระทรวงแรงงาน',
    'Υπουργείο Υγείας',
    'İçişleri Bakanlığı',
    '보건복지부',
    'آتش\u200cنشانی',
    '𞤀𞤣𞤤𞤢𞤥',
  ])('such as %s serve for a member, its password, a channel, a header and a body', async (name) => {
    const encoded = encodeURIComponent(name);
    const key = name.toLowerCase();
    const secret = `${name}: 🔑 ${name}`;
    await scene.admin.call('POST', '/v1/members', { json: { name, password: secret } });
    const member = new HttpClient(scene.system.url, basic(name, secret));
    await member.call('POST', '/v1/channels', { json: { name, description: name } });
    await member.call('PUT', `/v1/channels/${encoded}/subscriptions/reader`);
    const headers = { 'quayside-type': encoded, [`quayside-header-${encodeURIComponent(key)}`]: encoded };
    await member.call('POST', `/v1/channels/${encoded}/messages`, { body: name, headers });

    expect(await scene.receive(1, { channel: name })).toMatchObject([
      { channel: name, sender: name, type: name, headers: { [key]: name }, body: name },
    ]);
    const found = await scene.reader.call('GET', `/v1/channels?search=${encoded}`);
    expect(found.json.items).toMatchObject([{ name, owner: name, description: name }]);
  });

  test('that differ only in case or Unicode form are one name', async () => {
    const register = (name: string) => scene.admin.call('POST', '/v1/members', { json: { name } });
    expect((await register('Saúde')).status).toBe(201);
    for (const name of ['SAÚDE', 'Saúde'.normalize('NFD'), 'Ｓaúde', 'Sa\u200dúde']) {
      expectProblem(await register(name), 409, /./);
    }
  });

  test.each([' a', 'a ', '@reader', 'a/b', 'a:b', '..', 'a\nb', 'a\u202eb', '\u3164', '\u3164@newcomer'])(
    'do not include the name %j',
    async (name) => {
      expectProblem(
        await scene.sender.call('POST', '/v1/channels', { json: { name } }),
        400,
        'name must start',
      );
    },
  );

  test('in a header may also come as plain UTF-8', async () => {
    const head = scene.sender.head('POST', scene.messagesPath, 'Quayside-Type: licença', 'Content-Length: 0');
    await scene.sender.raw(head);
    expect(await scene.receive()).toMatchObject([{ type: 'licença' }]);
  });

  test.each(['Quayside-Type', 'Quayside-Correlation-Id', 'Quayside-Ordering-Key', 'quayside-header-note'])(
    'in %s must be storable, percent-encoded UTF-8',
    async (name) => {
      for (const value of ['a%00', '%ED%A0%80', '100%', '\xe9']) {
        expectProblem(await scene.send({ headers: { [name]: value } }), 400, /(Quayside-\S+|note) must/);
      }
    },
  );

  test('that JavaScript reserves are ordinary header names', async () => {
    const lines = ['__proto__: a', 'constructor: b', 'Quayside-Header-__proto__: c', 'Content-Length: 0'];
    await scene.sender.raw(scene.sender.head('POST', scene.messagesPath, ...lines));
    expect(Object.entries((await scene.receive())[0].headers)).toEqual([['__proto__', 'c']]);
  });
});

describe('a body', () => {
  test.each([
    ['application/json', '{ "big": 12345678901234567890, "a": 1.0, "a": "\\ud800" }\r\n'],
    ['application/json', '{ not JSON'],
    ['application/x-www-form-urlencoded', 'a=1&b=%zz+c'],
    ['text/csv; charset="UTF-8"; header=present', '\ufeffa;b\r\n\0;e\u0301\r'],
    ['multipart/related; boundary=edge', '--edge\r\n\r\nx\r\n--edge--'],
  ])('of type %s arrives as the same text', async (contentType, body) => {
    await scene.send({ body, headers: { 'content-type': contentType } });
    expect(await scene.receive()).toMatchObject([{ contentType, body }]);
  });

  test.each([
    ['application/octet-stream', Buffer.from(Array.from({ length: 256 }, (_, byte) => byte))],
    ['text/xml; charset=ISO-8859-1', Buffer.from('<é/>', 'latin1')],
    ['text/plain; charset=UTF-16', Buffer.from('\ufeffé', 'utf16le')],
    ['text/plain', Buffer.from([0xed, 0xa0, 0x80])],
  ])('of type %s that is not UTF-8 arrives as base64', async (contentType, body) => {
    await scene.send({ body, headers: { 'content-type': contentType } });
    const [message] = await scene.receive();
    expect(message).toMatchObject({ contentType, bodyBase64: body.toString('base64') });
    expect(message).not.toHaveProperty('body');
  });

  test('with no type is taken for bytes; with a faulty type or an encoding, it is refused', async () => {
    await scene.send({ body: 'x' });
    expect(await scene.receive()).toMatchObject([{ contentType: 'application/octet-stream' }]);
    expectProblem(await scene.send({ headers: { 'content-type': 'json' } }), 400, 'Content-Type must be');
    expectProblem(await scene.send({ headers: { 'content-encoding': 'gzip' } }), 400, 'Content-Encoding');
  });

  test('of a JSON request may have a byte order mark and Windows line ends', async () => {
    const body = '\ufeff{\r\n\t"name": "Évora"\r\n}\r\n';
    expect((await scene.sender.call('POST', '/v1/channels', { body })).json.name).toBe('Évora');
  });
});
