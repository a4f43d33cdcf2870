/** XML that is safe to write as it is. Any other string is text. */
export class Markup {
  constructor(readonly xml: string) {}
}

type Part = Markup | string | number | bigint | undefined | false | Part[];

/** From prefix to namespace; the default one has the prefix ''. */
export type Namespaces = Record<string, string>;

const notInXml = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
const references: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** A template whose values are escaped, for content or an attribute in double quotes, unless they are markup. */
export function xml(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.reduce((all, literal, index) => all + write(parts[index - 1]) + literal));
}

export function declarations(namespaces: Namespaces): Markup {
  return xml`${Object.entries(namespaces).map(([prefix, uri]) => xml` xmlns${prefix && `:${prefix}`}="${uri}"`)}`;
}

export function fitsXml(text: string): boolean {
  return text.search(notInXml) < 0;
}

function write(part: Part): string {
  if (part === undefined || part === false) return '';
  if (part instanceof Markup) return part.xml;
  if (Array.isArray(part)) return part.map(write).join('');
  return String(part)
    .replace(notInXml, '\ufffd')
    .replace(/[&<>"\t\n\r]/g, (character) => references[character] ?? `&#${character.charCodeAt(0)};`);
}
