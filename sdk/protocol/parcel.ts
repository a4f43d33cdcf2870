import { type Contents, sum } from './batch.js';
import { invalid, type QuaysideError } from './errors.js';
import type { Header } from './header.js';

/*
 * One layout for RabbitMQ, the SDK's socket and the link between gateways:
 *
 *   1 byte   format version
 *   4 bytes  length of the index, big-endian
 *   index    JSON: { label, batches: [{ …stamps, headers, sizes }] }
 *   bodies   every batch's, end to end
 */
const formatVersion = 1;
const prefixBytes = 5;

export interface Parcel<Label, Carried extends Contents> {
  label: Label;
  batches: Carried[];
}

/** Headers in which a number stands for that many repeats of the header before it. */
export type PackedHeaders = (Header | number)[];

export function encodeParcel(
  label: unknown,
  batches: readonly Contents[] = [],
  allocate = (size: number): Buffer => Buffer.allocUnsafe(size),
): Buffer {
  const entries = batches.map((batch) => ({
    ...batch,
    headers: packHeaders(batch.headers),
    bodies: undefined,
  }));
  const index = JSON.stringify({ label, batches: entries });
  const indexBytes = Buffer.byteLength(index);
  const bytes = allocate(prefixBytes + indexBytes + sum(batches.map(({ bodies }) => bodies.length)));
  bytes.writeUInt8(formatVersion, 0);
  bytes.writeUInt32BE(indexBytes, 1);
  let offset = prefixBytes + bytes.write(index, prefixBytes);
  for (const { bodies } of batches) offset += bodies.copy(bytes, offset);
  return bytes;
}

/**
 * Checks the layout, but not what the label, stamps and headers say: a door checks those of a stranger.
 * The bodies are views of `bytes`.
 */
export function decodeParcel<Label, Carried extends Contents>(bytes: Buffer): Parcel<Label, Carried> {
  if (bytes.length < prefixBytes) throw malformed('it is cut short');
  if (bytes[0] !== formatVersion) throw malformed(`format ${bytes.readUInt8(0)} is not known`);
  let offset = prefixBytes + bytes.readUInt32BE(1);
  if (offset > bytes.length) throw malformed('its index is cut short');

  const parcel = parseIndex(bytes.toString('utf8', prefixBytes, offset));
  for (const batch of parcel.batches as (Partial<Contents> | null)[]) {
    if (!Array.isArray(batch?.sizes) || !batch.sizes.every(isCount) || !Array.isArray(batch.headers)) {
      throw malformed('a batch lacks its sizes or headers');
    }
    const end = offset + sum(batch.sizes);
    batch.headers = unpackHeaders(batch.headers, batch.sizes.length);
    batch.bodies = bytes.subarray(offset, end);
    offset = end;
  }
  if (offset !== bytes.length) throw malformed('its bodies do not match their sizes');
  return parcel as Parcel<Label, Carried>;
}

export function packHeaders(headers: readonly Header[]): PackedHeaders {
  const packed: PackedHeaders = [];
  for (let start = 0, end = 1; start < headers.length; start = end++) {
    const header = headers[start] as Header;
    while (end < headers.length && headers[end] === header) end++;
    packed.push(header);
    if (end - start > 1) packed.push(end - start - 1);
  }
  return packed;
}

export function unpackHeaders(packed: PackedHeaders, count: number): Header[] {
  const headers: Header[] = [];
  for (const entry of packed) {
    const previous = headers[headers.length - 1];
    if (typeof entry !== 'number') headers.push(entry);
    else if (!previous || !isCount(entry) || headers.length + entry > count)
      throw malformed('a repeat is wrong');
    else for (let repeat = 0; repeat < entry; repeat++) headers.push(previous);
  }
  if (headers.length !== count) throw malformed('its headers do not match its bodies');
  return headers;
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function parseIndex(text: string): { label: unknown; batches: unknown[] } {
  let index: { label?: unknown; batches?: unknown } | null;
  try {
    index = JSON.parse(text) as typeof index;
  } catch {
    throw malformed('its index is not JSON');
  }
  if (!Array.isArray(index?.batches)) throw malformed('its index lists no batches');
  return { label: index.label, batches: index.batches };
}

function malformed(cause: string): QuaysideError {
  return invalid('parcel', `is malformed: ${cause}`);
}
