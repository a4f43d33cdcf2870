import type { SefNode } from './compiled.js';
import { encoderFor, type Encoder } from './encoders.js';
import type { Document } from './jobs.js';

const mediaTypes: Partial<Record<string, string>> = {
  xml: 'application/xml',
  html: 'text/html',
  xhtml: 'application/xhtml+xml',
  json: 'application/json',
};

/** saxon-js knows few encodings and leaves text output unchecked, so it writes Unicode, which is encoded here. */
export const asUnicode = { encoding: 'UTF-8', 'byte-order-mark': false };

/** Markup, in which a character reference is read as one only within an attribute's value. */
const xmlMarkup = /(<!\[CDATA\[.*?\]\]>|<!--.*?-->|<\?.*?\?>|<(?:[^>"]|"[^"]*")*>)/s;
const htmlMarkup = new RegExp(
  `(<script\\b.*?</script>|<style\\b.*?</style>|${xmlMarkup.source.slice(1)}`,
  's',
);

/** What a stylesheet's `xsl:output` asks for. */
export class Output {
  private readonly properties: Map<string | undefined, string | undefined>;
  private readonly encoding: string;
  private readonly encoder: Encoder;

  /** Throws if the encoding is not supported. */
  constructor(sef: SefNode) {
    const declaration = sef.C?.find((node) => node.N === 'output' && node.name === undefined);
    this.properties = new Map(declaration?.C?.map(({ name, value }) => [name, value]));
    this.encoding = this.properties.get('encoding')?.toLowerCase() ?? 'utf-8';
    this.encoder = encoderFor(this.encoding);
  }

  documentOf(serialized: string): Document {
    const method = this.properties.get('method') ?? defaultMethod(serialized);
    const [mediaType = ''] = (this.properties.get('media-type') ?? mediaTypes[method] ?? 'text/plain').split(
      ';',
    );
    const isUtf8 = this.encoding === 'utf-8';
    const text = isUtf8 ? serialized : this.adapt(serialized, method);
    return {
      body: this.encoder.encode(this.hasByteOrderMark ? `\uFEFF${text}` : text),
      contentType:
        isUtf8 && !mediaType.startsWith('text/') ? mediaType : `${mediaType}; charset=${this.encoding}`,
    };
  }

  private get hasByteOrderMark(): boolean {
    const isAskedFor = /^(yes|true|1)$/.test(this.properties.get('byte-order-mark') ?? '');
    return this.encoding === 'utf-16' || (isAskedFor && this.encoding.startsWith('utf-'));
  }

  /** Names the encoding, and escapes the characters that it lacks wherever the format has a way. */
  private adapt(text: string, method: string): string {
    const { lacking } = this.encoder;
    if (method === 'json') return text.replace(lacking, (character) => character.replace(/./gs, jsonEscape));
    if (!(method in mediaTypes)) return text;
    const name = this.encoding.toUpperCase();
    return text
      .replace(/^(<\?xml [^>]*encoding=")UTF-8/, `$1${name}`)
      .replace(/(<meta http-equiv="Content-Type" content="[^"]*charset=)UTF-8/, `$1${name}`)
      .split(method === 'html' ? htmlMarkup : xmlMarkup)
      .map((part) => withReferences(part, lacking))
      .join('');
  }
}

function withReferences(part: string, lacking: RegExp): string {
  if (!part.startsWith('<')) return part.replace(lacking, reference);
  if (part.startsWith('<![CDATA[')) return part.replace(lacking, (lack) => `]]>${reference(lack)}<![CDATA[`);
  if (/^<[!?]|<\/(script|style)>$/.test(part)) return part;
  return part.replace(/"[^"]*"/g, (value) => value.replace(lacking, reference));
}

/** As in XSLT, it is XML unless the root element is `html`. */
function defaultMethod(serialized: string): string {
  const attributes = /^(?:<[?!][^>]*>|\s)*<html(\s[^>]*|)\/?>/i.exec(serialized)?.[1];
  if (attributes === undefined) return 'xml';
  if (attributes.includes('xmlns="http://www.w3.org/1999/xhtml"')) return 'xhtml';
  return serialized.startsWith('<?xml') ? 'xml' : 'html';
}

function reference(character: string): string {
  return `&#${String(character.codePointAt(0))};`;
}

function jsonEscape(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
