const steering = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** One line of somebody else's text, which cannot move the cursor, colour the terminal or pose as another line. */
export function printable(text: string): string {
  return text.replace(steering, '\ufffd');
}

/** The same for a text of several lines, which keeps its line ends and tabs. */
export function printableLines(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(steering, (character) => ('\n\t'.includes(character) ? character : '\ufffd'));
}

/** JSON that reads back as the same value. `JSON.stringify` alone leaves some controls unescaped. */
export function printableJson(value: unknown, indent?: number): string {
  return withEscapes(JSON.stringify(value, undefined, indent));
}

/** For JSON or YAML in which only quoted strings have such characters. */
export function withEscapes(document: string): string {
  return document.replace(steering, (character) =>
    character === '\n' ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
