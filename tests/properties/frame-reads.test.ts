import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { WebSocketServer } from 'ws';
import { Link } from '../../sdk/protocol/link.js';

/** A link to a server that echoes, through a proxy that passes the answers on in pieces of the given sizes. */
async function choppedEcho(pieces: number[]) {
  const echo = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  echo.on(
    'connection',
    (socket, request) => new Link(socket, request.socket, async (_name, payload) => payload),
  );
  await once(echo, 'listening');
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = client.pipe(connect((echo.address() as AddressInfo).port, '127.0.0.1'));
    let turn = 0;
    const chop = async () => {
      for await (let rest of server) {
        for (let size; rest.length > 0; rest = rest.subarray(size)) {
          size = pieces[turn++ % pieces.length];
          client.write(rest.subarray(0, size));
          await nextTurn();
        }
      }
      client.end();
    };
    client.on('error', () => undefined);
    chop().catch(() => client.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const link = await Link.open(new URL(`http://127.0.0.1:${(proxy.address() as AddressInfo).port}`), 'token');
  return { link, close: () => [link.close('done'), proxy.close(), echo.close()] };
}

test('answers of any size arrive whole, wherever the network cuts them', async () => {
  const sizes = fc.array(fc.oneof(fc.nat(200), fc.integer({ min: 65_300, max: 65_600 })), {
    minLength: 1,
    maxLength: 6,
  });
  const pieces = fc.array(
    fc.oneof(
      fc.integer({ min: 1, max: 12 }),
      fc.nat(130).map((size) => size + 1),
    ),
    { maxLength: 8 },
  );
  const property = fc.asyncProperty(sizes, pieces, async (sizes, pieces) => {
    const { link, close } = await choppedEcho([...pieces, 3000]);
    const sent = sizes.map((size) => ({
      headers: [{ contentType: 'a/b' }],
      sizes: [size],
      bodies: randomBytes(size),
    }));
    const answers = await Promise.all(
      sent.map((batch) => link.call('echo', { value: null, batches: [batch] })),
    );
    close();
    expect(answers.map(({ batches }, index) => batches![0].bodies.equals(sent[index].bodies))).not.toContain(
      false,
    );
  });
  await fc.assert(property, { seed: 7, numRuns: 40 });
});
