export interface Encoder {
  /** Matches each character that the encoding does not have. */
  lacking: RegExp;
  /** Throws at such a character. */
  encode(text: string): Buffer;
}

const nothing = /(?!)/g;
const singleByte = /^(us-ascii|iso-8859-([2-8]|1[03-5]?|9)|windows-125[0-8])$/;

/** `encoding` is in lower case. Throws if it is not supported. */
export function encoderFor(encoding: string): Encoder {
  if (encoding === 'utf-8') return { lacking: nothing, encode: (text) => Buffer.from(text) };
  if (/^utf-16(le)?$/.test(encoding))
    return { lacking: nothing, encode: (text) => Buffer.from(text, 'utf16le') };
  if (encoding === 'utf-16be')
    return { lacking: nothing, encode: (text) => Buffer.from(text, 'utf16le').swap16() };
  if (singleByte.test(encoding)) return singleByteEncoder(encoding);
  throw new Error(
    `The output encoding ${encoding} is not supported; use UTF-8, UTF-16, US-ASCII, ISO-8859-n or windows-125n`,
  );
}

/** Node has only decoders for these, so the table is made by decoding every byte. */
function singleByteEncoder(encoding: string): Encoder {
  // The decoders fill the control codes of ISO 8859, and the upper half of ASCII, from Windows' code pages.
  const firstByte = encoding === 'us-ascii' ? 0x100 : encoding.startsWith('iso') ? 0xa0 : 0x80;
  const decoder = new TextDecoder(encoding);
  const bytes = new Map<string, string>();
  for (let byte = firstByte; byte < 0x100; byte += 1) {
    bytes.set(decoder.decode(Uint8Array.of(byte), { stream: true }), String.fromCharCode(byte));
  }
  bytes.delete('\uFFFD');

  function byteOf(character: string): string {
    const byte = bytes.get(character);
    if (byte === undefined)
      throw new Error(`The output has a character that ${encoding} lacks: ${character}`);
    return byte;
  }
  return {
    lacking: new RegExp(`[^\\0-\\x7f${[...bytes.keys()].join('')}]`, 'gu'),
    encode: (text) => Buffer.from(text.replace(/\P{ASCII}/gu, byteOf), 'latin1'),
  };
}
