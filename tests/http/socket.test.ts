import { on, once } from 'node:events';
import { afterEach, describe, expect, test } from '@jest/globals';
import { WebSocket } from 'ws';
import { limits } from '../../sdk/index.js';
import { decodeParcel } from '../../sdk/protocol/parcel.js';
import { unique } from '../support/system.js';
import type { HttpClient } from './client.js';
import { useScene } from './scene.js';

const scene = useScene();
const sockets: WebSocket[] = [];
afterEach(() => sockets.splice(0).forEach((socket) => socket.terminate()));

function frame(index: unknown, bodies = '') {
  const text = Buffer.from(typeof index === 'string' ? index : JSON.stringify(index));
  const prefix = Buffer.from([1, 0, 0, 0, 0]);
  prefix.writeUInt32BE(text.length, 1);
  return Buffer.concat([prefix, text, Buffer.from(bodies)]);
}

async function open({ url, authorization }: HttpClient) {
  const socket = new WebSocket(`${url}/v1/socket`, { headers: { authorization } });
  sockets.push(socket);
  await once(socket, 'open');
  const frames = on(socket, 'message');
  const call = async (operation: unknown, value: unknown, batches: unknown[] = [], bodies = '') => {
    socket.send(frame({ label: { call: 1, operation, value }, batches }, bodies));
    return JSON.parse(JSON.stringify(decodeParcel((await frames.next()).value[0]).label));
  };
  return { socket, call };
}

const header = { contentType: 'text/plain' };
const numbering = () => ({ channel: 'news', producer: unique('producer'), number: 0, round: 0 });
const withBatch = (batch: unknown) => ({
  label: { call: 1, operation: 'send', value: numbering() },
  batches: [batch],
});

describe("the SDK's socket", () => {
  test.each<[string, Buffer | string, number]>([
    ['nothing', Buffer.alloc(0), 1007],
    ['text', 'hello there', 1007],
    ['an index longer than itself', Buffer.from([1, 255, 255, 255, 255, 0]), 1007],
    ['an index that is not JSON', frame('{'), 1007],
    ['no label', frame({ batches: [] }), 1007],
    ['a call with no number', frame({ label: { operation: 'check' }, batches: [] }), 1007],
    ['a null batch', frame(withBatch(null)), 1007],
    ['a negative size', frame(withBatch({ headers: [header, 1], sizes: [-1, 2] }), 'x'), 1007],
    ['sizes beyond its bodies', frame(withBatch({ headers: [header], sizes: [9] }), 'x'), 1007],
    ['a billion repeats', frame(withBatch({ headers: [header, 1e9], sizes: [1] }), 'x'), 1007],
    ['too many bytes', Buffer.alloc(limits.frameBytes + 1), 1009],
  ])('is closed after a frame with %s', async (_name, bytes, code) => {
    const { socket } = await open(scene.sender);
    socket.send(bytes);
    expect((await once(socket, 'close'))[0]).toBe(code);
  });

  test('answers a faulty call with the field, and stays open', async () => {
    const { call } = await open(scene.reader);
    const reading = { channel: 'news', reader: 1, incarnation: 1 };
    const faults: [operation: unknown, value: unknown, field: string][] = [
      ['constructor', {}, 'operation'],
      [{}, {}, 'operation'],
      ['check', null, 'body'],
      ['check', { channel: 'a\0' }, 'channel'],
      ['send', { ...numbering(), number: 2 ** 53 }, 'number'],
      ['send', numbering(), 'batches'],
      ['pull', { channel: 'news', receiver: 1, after: -1, maxMessages: 1, maxBytes: 1 }, 'after'],
      ['acknowledge', { ...reading, ranges: [[1]] }, 'ranges.0'],
      ['reject', { ...reading, sequence: 1, reason: '\ud800' }, 'reason'],
    ];
    for (const [operation, value, field] of faults) {
      expect(await call(operation, value)).toMatchObject({
        problem: { code: 'invalid_request', errors: [{ field }] },
      });
    }
    expect(await call('check', { channel: 'news' })).toEqual({ call: 1, value: null });
  });

  test('rejects a batch with a faulty header, or with too many messages', async () => {
    const { call } = await open(scene.sender);
    const file = { id: 'a', name: 'a', contentType: 'a/b', size: 1, sha256: 'a' };
    const faults = [
      null,
      'text',
      {},
      { ...header, type: 'a\0' },
      { ...header, headers: { a: {} } },
      { ...header, expiresInSeconds: 1e300 },
      { ...header, attachments: [null] },
      { ...header, attachments: [file] },
      { ...header, attachments: [{ ...file, size: 1e300 }] },
    ];
    const batches = [
      ...faults.map((fault) => ({ headers: [fault], sizes: [0] })),
      { headers: [header, 1024], sizes: Array(1025).fill(0) },
    ];
    for (const batch of batches) {
      const { value } = await call('send', numbering(), [batch]);
      const problem = { code: expect.stringMatching(/^(invalid_request|rejected)$/) };
      expect(value.outcomes).toMatchObject([{ status: 'rejected', problem }]);
    }
  });

  test('stamps a message itself, whatever the batch claims', async () => {
    const { call } = await open(scene.sender);
    const claims = { sender: 'admin', senderId: 3, sequence: 999, redrivenTo: 1 };
    await call('send', numbering(), [{ ...claims, headers: [{ ...header, id: 'chosen' }], sizes: [1] }], 'x');
    const [message] = await scene.receive();
    expect(message).toMatchObject({ sender: 'sender', redriven: false, body: 'x' });
    expect(message.id).not.toBe('chosen');
  });

  test('does not let an acknowledgement settle messages that are yet to come', async () => {
    const { socket, call } = await open(scene.reader);
    await scene.send({ body: 'first' });
    const credit = { channel: 'news', receiver: 1, after: 0, maxMessages: 1e14, maxBytes: 1e14 };
    const { channel, reader, incarnation } = (await call('pull', credit)).value;
    await call('acknowledge', {
      channel,
      reader,
      incarnation,
      ranges: [
        [9, 2],
        [0, 1e14],
      ],
    });
    await call('leave', { receiver: 1 });
    socket.close();
    await scene.send({ body: 'second' });
    expect(await scene.receive()).toMatchObject([{ body: 'second' }]);
  });
});
