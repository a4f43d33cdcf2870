import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, test } from '@jest/globals';
import { ifInstalled } from '../support/installed.js';
import { password } from '../support/system.js';
import { expectProblem } from './client.js';
import { useScene } from './scene.js';

const scene = useScene();
const folder = mkdtempSync(join(tmpdir(), 'quayside-clients-'));
afterAll(() => rmSync(folder, { recursive: true }));

const run = (program: string, args: string[]) => promisify(execFile)(program, args, { cwd: folder });

function file(name: string, size: number) {
  const bytes = randomBytes(size);
  writeFileSync(join(folder, name), bytes);
  return bytes;
}

ifInstalled('curl')('curl', () => {
  async function curl(path: string, ...args: string[]) {
    const options = ['-q', '-sSv', '--noproxy', '*', '-u', `sender:${password}`];
    const { stdout, stderr } = await run('curl', [...options, ...args, scene.system.url + path]);
    return { json: stdout && JSON.parse(stdout), trace: stderr };
  }

  test('posts JSON with -d, which labels it as a form', async () => {
    expect((await curl('/v1/channels', '-d', '{"name":"by curl"}')).json).toMatchObject({ owner: 'sender' });
  });

  test.each([
    ['Expect: 100-continue', ['-H', 'Expect: 100-continue'], '100 Continue'],
    ['an offer of HTTP/2', ['-H', 'Connection: Upgrade', '-H', 'Upgrade: h2c'], '201 Created'],
    ['HTTP/1.0', ['--http1.0'], '201 Created'],
  ])('sends a file with --data-binary and %s', async (_name, args, statusLine) => {
    const bytes = file('body.bin', 2_000_000);
    expect((await curl(scene.messagesPath, '--data-binary', '@body.bin', ...args)).trace).toContain(
      statusLine,
    );
    expect((await scene.receive())[0].bodyBase64 === bytes.toString('base64')).toBe(true);
  });

  test('gets the reason when its file is too large', async () => {
    file('large.bin', 9_000_000);
    expect((await curl(scene.messagesPath, '--data-binary', '@large.bin')).json.code).toBe('too_large');
  });

  test('sends a form with -F, and downloads its attachment', async () => {
    const bytes = file('planta térrea.pdf', 3_000_000);
    const parts = ['-F', 'body={"seats":40};type=application/json', '-F', 'attachment=@planta térrea.pdf'];
    const { id } = (await curl(scene.messagesPath, ...parts)).json;
    const attachments = [{ name: 'planta térrea.pdf', contentType: 'application/pdf' }];
    expect(await scene.receive()).toMatchObject([
      { contentType: 'application/json', body: '{"seats":40}', attachments },
    ]);
    await curl(`/v1/messages/${id}/attachments/0`, '-o', 'copy');
    expect(readFileSync(join(folder, 'copy')).equals(bytes)).toBe(true);
  });
});

ifInstalled('javac')("Java's default HttpClient", () => {
  test('sends bodies of a stated length, streamed and after 100 Continue, and reads a refusal', async () => {
    const bytes = file('body.bin', 300_000);
    const args = [scene.system.url + scene.messagesPath, scene.sender.authorization!, 'body.bin'];
    const { stdout } = await run('java', [resolve('tests/http/Send.java'), ...args]);
    expect(stdout.trim().split(/\s+/)).toEqual(['201', '201', '201', '413', '201']);
    const bodies = (await scene.receive(4)).map(({ bodyBase64 }) => bodyBase64 === bytes.toString('base64'));
    expect(bodies).toEqual([true, true, true, true]);
  });
});

describe('on a bare connection', () => {
  const h2c = ['Connection: Upgrade, HTTP2-Settings', 'HTTP2-Settings: AAEAAEAAAAIAAAAB', 'Upgrade: h2c'];
  const head = (...lines: string[]) => scene.sender.head('POST', scene.messagesPath, ...lines);

  test('requests that offer h2c, as Java does, are answered one after the other', async () => {
    const { socket, nextAnswer } = await scene.sender.openRaw();
    for (let round = 0; round < 10; round++) {
      socket.write(`${head(...h2c, 'Content-Length: 5')}whole`);
      expect((await nextAnswer()).status).toBe(201);
      socket.write(head(...h2c, '__proto__: x', 'Transfer-Encoding: chunked', 'Expect: 100-continue'));
      expect((await nextAnswer()).status).toBe(100);
      socket.write('2\r\nwh\r\n3\r\nole\r\n0\r\n\r\n');
      expect((await nextAnswer()).status).toBe(201);
    }
    socket.destroy();
    expect(await scene.receive(20)).toMatchObject(Array(20).fill({ body: 'whole' }));
  });

  test('requests that offer h2c are also answered when they are pipelined', async () => {
    const { socket, nextAnswer } = await scene.sender.openRaw();
    const bodies = ['1', '2', '3'];
    socket.write(bodies.map((body) => head(...h2c, 'Content-Length: 1') + body).join(''));
    for (const body of bodies) expect([body, (await nextAnswer()).status]).toEqual([body, 201]);
    socket.destroy();
    expect((await scene.receive(3)).map(({ body }) => body)).toEqual(bodies);
  });

  test('a request is answered after one whose body was refused unread', async () => {
    const { socket, nextAnswer } = await scene.sender.openRaw();
    socket.write(head('Content-Type: none', 'Content-Length: 500000') + 'x'.repeat(500_000));
    socket.write(scene.stranger.head('GET', '/healthz'));
    expect([(await nextAnswer()).status, (await nextAnswer()).status]).toEqual([400, 200]);
    socket.destroy();
  });

  test.each<[string, () => string, number, RegExp]>([
    ['no HTTP at all', () => '\x16\x03\x01 hello\r\n\r\n', 400, /request is not valid HTTP/],
    [
      'a space in the path',
      () => scene.sender.head('GET', '/v1/channels/a b'),
      400,
      /request is not valid HTTP/,
    ],
    ['NUL in a header', () => head('Quayside-Type: a\0b'), 400, /request is not valid HTTP.*header/i],
    ['a negative length', () => head('Content-Length: -1'), 400, /Content-Length/],
    ['two lengths', () => head('Content-Length: 1', 'Transfer-Encoding: chunked'), 400, /Content-Length/],
    ['a faulty chunk', () => `${head('Transfer-Encoding: chunked')}zz\r\n`, 400, /chunk size/],
    ['a header of 64 KiB', () => head(`Quayside-Type: ${'x'.repeat(65_536)}`), 431, /headers.*65536 bytes/],
    ['an unknown route', () => scene.sender.head('GET', '/v2'), 404, /openapi.json/],
    [
      'a socket without a token',
      () => scene.stranger.head('GET', '/v1/socket', 'Connection: Upgrade', 'Upgrade: websocket'),
      401,
      /Log in/,
    ],
  ])('%s gets a problem document', async (_name, request, status, cause) => {
    expectProblem(await scene.sender.raw(request()), status, cause);
  });
});
