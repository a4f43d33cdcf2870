/** What XML 1.0 cannot carry, even as a reference. */
const unwritable = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

export function fitsXml(text: string): boolean {
  return text.search(unwritable) < 0;
}

/** A parser would turn a bare carriage return into a line feed. */
export function escapeText(text: string): string {
  return text.replaceAll(unwritable, '\ufffd').replaceAll(/[&<>\r]/g, reference);
}

/** Each with a space before it. Those without a value are left out. */
export function attributeList(attributes: Record<string, string | number | undefined>): string {
  return Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ` ${name}="${escapeText(String(value)).replaceAll(/["\t\n]/g, reference)}"`)
    .join('');
}

const named: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

function reference(character: string): string {
  return named[character] ?? `&#${character.charCodeAt(0)};`;
}
