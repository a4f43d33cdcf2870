import { createHash, randomBytes } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { eventually } from '../support/waiting.js';
import { expectProblem, form, formType, part } from './client.js';
import { useScene } from './scene.js';

const scene = useScene();
const body = part('name="body"', 'the body');
const attachment = (content: string | Buffer = 'a plan', ...lines: string[]) =>
  part('name="attachment"; filename="plan.txt"', content, ...lines);

const sendForm = (bytes: Buffer, headers = {}) =>
  scene.send({ body: bytes, headers: { 'content-type': formType, ...headers } });

async function download(id: string, index: number) {
  return scene.reader.call('GET', `/v1/messages/${id}/attachments/${index}`);
}

async function storedUploads() {
  return (await scene.system.query('SELECT count(*)::integer FROM attachments'))[0].count;
}

describe('a form', () => {
  test('arrives byte for byte, with its parts in any order', async () => {
    const files = [randomBytes(2_500_000), Buffer.alloc(0), Buffer.from('\r\n--edg\r\n-\r\n')];
    await sendForm(
      form('a preamble\r\n', attachment(files[0]), body, attachment(files[1]), attachment(files[2])),
    );
    const [message] = await scene.receive();
    expect(message.body).toBe('the body');
    expect(message.attachments.map(({ sha256 }) => sha256)).toEqual(
      files.map((file) => createHash('sha256').update(file).digest('hex')),
    );
    for (const [index, file] of files.entries()) {
      expect((await download(message.id, index)).bytes.equals(file)).toBe(true);
    }
  });

  test("keeps the parameters of each part's content type", async () => {
    const type = 'text/xml; charset=ISO-8859-1';
    const latin1 = Buffer.from('<é/>', 'latin1');
    const header = `Content-Type: ${type}`;
    await sendForm(form(part('name=body', latin1, header), attachment(latin1, header)));
    const [message] = await scene.receive();
    expect(message).toMatchObject({ contentType: type, bodyBase64: latin1.toString('base64') });
    expect((await download(message.id, 0)).headers['content-type']).toBe(type);
  });

  test.each([
    ['filename="planta 平面図 مخطط.svg"', 'planta 平面図 مخطط.svg'],
    [`filename="=?utf-8?B?w6kuc3Zn?="; filename*=utf-8''%C3%A9.svg`, 'é.svg'],
    ['filename="../../plan; 100%.svg"', 'plan; 100%.svg'],
    ['filename=""', 'attachment'],
  ])('takes the name from %s', async (parameters, name) => {
    await sendForm(form(body, part(`name="attachment"; ${parameters}`, 'a plan')));
    const [message] = await scene.receive();
    expect(message.attachments).toMatchObject([{ name }]);
    expect((await download(message.id, 0)).bytes.toString()).toBe('a plan');
  });

  test('is read alike wherever it is split into chunks', async () => {
    const bytes = form(body, attachment());
    const { socket, nextAnswer } = await scene.sender.openRaw();
    const head = scene.sender.head(
      'POST',
      scene.messagesPath,
      `Content-Type: ${formType}`,
      'Transfer-Encoding: chunked',
    );
    const chunk = (piece: Buffer) => `${piece.length.toString(16)}\r\n${piece}\r\n`;
    for (let split = 1; split < bytes.length; split++) {
      socket.write(`${head}${chunk(bytes.subarray(0, split))}${chunk(bytes.subarray(split))}0\r\n\r\n`);
      expect([split, (await nextAnswer()).status]).toEqual([split, 201]);
    }
    socket.destroy();
    const expected = { body: 'the body', attachments: [{ name: 'plan.txt', size: 6 }] };
    expect(await scene.receive(bytes.length - 1)).toMatchObject(Array(bytes.length - 1).fill(expected));
  });
});

describe('a faulty form', () => {
  test.each<[string, Buffer, RegExp]>([
    ['no body', form(attachment()), /"body" is missing/],
    ['no parts', form(), /"body" is missing/],
    ['two bodies', form(body, attachment(), body), /"body" is not expected/],
    ['an unknown part', form(body, attachment(), part('name="file"', 'x')), /"file" is not expected/],
    ['a part with no name', form(body, part('filename="a"', 'x')), /Content-Disposition/],
    [
      'a part with no disposition',
      form(body, '--edge\r\nContent-Type: a/b\r\n\r\nx\r\n'),
      /Content-Disposition/,
    ],
    ['a part with no header', form(body, '--edge\r\nlost text\r\n'), /Content-Disposition/],
    [
      'an encoded part',
      form(body, attachment('eA==', 'Content-Transfer-Encoding: base64')),
      /Transfer-Encoding/,
    ],
    ['a faulty content type', form(body, attachment('x', 'Content-Type: pdf')), /Content-Type.*media type/],
    ['a long file name', form(body, part(`name=attachment; filename=${'x'.repeat(257)}`, '')), /file name/],
    ['NUL in a file name', form(body, part(`name=attachment; filename*=utf-8''a%00`, '')), /file name.*NUL/],
    ['bare line feeds', Buffer.from(form(body).toString().replaceAll('\r', '')), /not a valid form/],
    ['another boundary', Buffer.from(form(body).toString().replaceAll('edge', 'rim')), /not a valid form/],
  ])('with %s is refused, and leaves no upload behind', async (_name, bytes, cause) => {
    const before = await storedUploads();
    expectProblem(await sendForm(bytes), 400, cause);
    expect(await storedUploads()).toBe(before);
  });

  test('with no boundary, or compressed, is refused', async () => {
    expectProblem(await sendForm(form(body), { 'content-type': 'multipart/form-data' }), 400, /boundary/i);
    expectProblem(await sendForm(form(body), { 'content-encoding': 'gzip' }), 400, 'Content-Encoding');
  });

  test('is refused wherever it is cut short', async () => {
    const before = await storedUploads();
    const bytes = form(attachment(), body, attachment());
    for (let length = 0; length < bytes.length - '\r\n'.length; length++) {
      const { status } = await sendForm(bytes.subarray(0, length));
      expect([length, status]).toEqual([length, 400]);
    }
    expect(await storedUploads()).toBe(before);
  });

  test('is answered whichever byte of its framing is missing', async () => {
    const bytes = form(part('name=attachment', 'x'), part('name=body', ''));
    const statuses: number[] = [];
    for (let index = 0; index < bytes.length; index++) {
      const damaged = Buffer.concat([bytes.subarray(0, index), bytes.subarray(index + 1)]);
      statuses.push((await sendForm(damaged)).status);
    }
    await scene.receive(statuses.filter((status) => status === 201).length);
    expect(new Set(statuses)).toEqual(new Set([201, 400]));
  });

  test('leaves no upload behind when its message is refused', async () => {
    await scene.system.admin.members.setQuotas('sender', { messagesPerSecond: 1 });
    const before = await storedUploads();
    const answers = await Promise.all([1, 2, 3, 4].map(() => sendForm(form(body, attachment()))));
    await scene.system.admin.members.setQuotas('sender', { messagesPerSecond: null });
    const published = answers.filter(({ status }) => status === 201).length;
    await scene.receive(published);
    expect(answers.map(({ status }) => status)).toContain(429);
    expect(await storedUploads()).toBe(before + published);
  });
});

describe('a client that hangs up', () => {
  const large = randomBytes(1_500_000);

  test.each([
    ['a form', scene.messagesPath, Buffer.concat([body, attachment(), attachment(large)]), 2],
    [
      'a form, between parts',
      scene.messagesPath,
      Buffer.concat([attachment(), Buffer.from('--edge\r\nCon')]),
      1,
    ],
    ['an upload', '/v1/attachments', large, 1],
  ])('half way through %s leaves nothing behind', async (_name, path, start, uploads) => {
    const before = await storedUploads();
    const { socket } = await scene.sender.openRaw();
    socket.write(scene.sender.head('POST', path, `Content-Type: ${formType}`, 'Content-Length: 5000000'));
    socket.write(start);
    await eventually(async () => expect(await storedUploads()).toBe(before + uploads));
    socket.destroy();
    await eventually(async () => expect(await storedUploads()).toBe(before));
  });

  test('half way through a body has sent nothing', async () => {
    const { socket, nextAnswer } = await scene.sender.openRaw();
    socket.end(`${scene.sender.head('POST', scene.messagesPath, 'Content-Length: 100')}half of it`);
    expectProblem(await nextAnswer(), 400, /request/);
    socket.destroy();
  });
});
