import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { type Batch, messageId, sliceBatch } from '../../sdk/protocol/batch.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { decodeParcel, encodeParcel } from '../../sdk/protocol/parcel.js';
import { batch } from './batches.js';
import { runs } from './seed.js';

const batches = fc.array(batch, { maxLength: 3 });
const parcel = batches.map((carried) => encodeParcel('label', carried));

function expectSoundOrRefused(bytes: Buffer) {
  let decoded;
  try {
    decoded = decodeParcel(bytes);
  } catch (error) {
    expect(error).toBeInstanceOf(QuaysideError);
    return;
  }
  for (const { headers, sizes, bodies } of decoded.batches) {
    expect(headers).toHaveLength(sizes.length);
    expect(sizes.filter((size) => !Number.isInteger(size) || size < 0)).toEqual([]);
    expect(bodies).toHaveLength(sizes.reduce((total, size) => total + size, 0));
  }
}

describe('a parcel', () => {
  test('decodes to what was encoded, and equal neighbours still share their header', () => {
    const sharing = ({ headers }: Batch) => headers.map((header, index) => header === headers[index - 1]);
    const property = fc.property(fc.json(), batches, (json, carried) => {
      const decoded = decodeParcel<unknown, Batch>(encodeParcel(JSON.parse(json), carried));
      expect(JSON.stringify(decoded.label)).toBe(json);
      expect(decoded.batches).toEqual(carried);
      expect(decoded.batches.map(sharing)).toEqual(carried.map(sharing));
    });
    fc.assert(property, runs(300));
  });

  test('that is cut short or has bytes added is refused', () => {
    const property = fc.property(
      parcel,
      fc.nat(),
      fc.uint8Array({ minLength: 1 }),
      (bytes, length, extra) => {
        expect(() => decodeParcel(bytes.subarray(0, length % bytes.length))).toThrow(QuaysideError);
        expect(() => decodeParcel(Buffer.concat([bytes, extra]))).toThrow(QuaysideError);
      },
    );
    fc.assert(property, runs(300));
  });

  test('with damaged bytes is sound or refused', () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
    const property = fc.property(parcel, damage, (bytes, changes) => {
      const damaged = Buffer.from(bytes);
      for (const [place, byte] of changes) damaged[place % bytes.length] = byte;
      expectSoundOrRefused(damaged);
    });
    fc.assert(property, runs(1000));
  });

  test('with any JSON for its index is sound or refused', () => {
    const anything = fc.jsonValue({ maxDepth: 1 });
    const count = fc.oneof({ arbitrary: fc.nat(2), weight: 6 }, fc.constantFrom(-1, 0.5, 2 ** 53, '1', null));
    const entry = fc.record({
      sizes: fc.array(count, { maxLength: 3 }),
      headers: fc.array(fc.oneof(fc.constant({}), count, anything), { maxLength: 3 }),
      bodies: anything,
    });
    const entries = fc.array(fc.oneof({ arbitrary: entry, weight: 6 }, anything), { maxLength: 2 });
    const property = fc.property(
      fc.oneof(anything, fc.record({ batches: entries })),
      fc.nat(3),
      (index, size) => {
        const text = Buffer.from(JSON.stringify(index));
        const prefix = Buffer.from([1, 0, 0, 0, 0]);
        prefix.writeUInt32BE(text.length, 1);
        expectSoundOrRefused(Buffer.concat([prefix, text, Buffer.alloc(size)]));
      },
    );
    fc.assert(property, runs(5000));
  });
});

describe('a slice of a batch', () => {
  function messagesOf(whole: Batch) {
    let offset = 0;
    return whole.sizes.map((size, index) => ({
      id: messageId(whole, index),
      sender: whole.sender,
      sequence: whole.sequence === 0 ? 'not numbered' : whole.sequence + index,
      header: whole.headers[index],
      body: whole.bodies.toString('hex', offset, (offset += size)),
    }));
  }

  test('has those messages, with their ids, sequences and bodies, and no other bytes', () => {
    const property = fc.property(batch, fc.nat(), fc.nat(), (whole, one, other) => {
      const [from, to] = [one, other].map((place) => place % (whole.sizes.length + 1)).sort((a, b) => a - b);
      const slices = [sliceBatch(whole, 0, from), sliceBatch(whole, from, to), sliceBatch(whole, to)];
      expect(messagesOf(slices[1])).toEqual(messagesOf(whole).slice(from, to));
      expect(slices.flatMap(messagesOf)).toEqual(messagesOf(whole));
      expect(Buffer.concat(slices.map(({ bodies }) => bodies))).toEqual(whole.bodies);
    });
    fc.assert(property, runs(300));
  });
});
