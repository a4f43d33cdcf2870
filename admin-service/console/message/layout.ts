/*
 * Indents JSON and XML token by token, without parsing them. So a moderator sees every character that was sent:
 * a parser would round long numbers, drop repeated keys and expand entities.
 */
export interface Token {
  kind: 'name' | 'string' | 'literal' | 'mark' | 'comment' | 'text';
  text: string;
}

const deepestIndent = 24;
const lineAt = (depth: number): Token => ({
  kind: 'text',
  text: `\n${'  '.repeat(Math.min(depth, deepestIndent))}`,
});

const jsonTokens = /"(?:[^"\\]|\\[^])*(?:"|\\?$)|[{}[\],:]|[^ \t\r\n{}[\],:"]+/g;

export function layOutJson(json: string): Token[] {
  const texts = json.match(jsonTokens) ?? [];
  let depth = 0;
  return texts.flatMap((text, index): Token[] => {
    const mark = { kind: 'mark', text } as const;
    const [before = '', after = ''] = [texts[index - 1], texts[index + 1]];
    if (/^[{[]$/.test(text)) return /^[}\]]$/.test(after) ? [mark] : [mark, lineAt(++depth)];
    if (/^[}\]]$/.test(text))
      return /^[{[]$/.test(before) ? [mark] : [lineAt((depth = Math.max(0, depth - 1))), mark];
    if (text === ',') return [mark, lineAt(depth)];
    if (text === ':') return [{ kind: 'mark', text: ': ' }];
    const gap = index > 0 && !/^[{[,:]$/.test(before) ? ' ' : '';
    return [
      { kind: !text.startsWith('"') ? 'literal' : after === ':' ? 'name' : 'string', text: gap + text },
    ];
  });
}

const xmlTokens = /<!--[^]*?(?:-->|$)|<!\[CDATA\[[^]*?(?:\]\]>|$)|<(?:"[^"<]*"|'[^'<]*'|[^<>])*>?|[^<]+/g;

export function layOutXml(xml: string): Token[] {
  const texts = (xml.match(xmlTokens) ?? []).filter((text) => /[^ \t\r\n]/.test(text));
  const isText = (text = ''): boolean => !text.startsWith('<') || text.startsWith('<![CDATA[');
  const opens = (text = ''): boolean => /^<[^/!?]/.test(text) && !text.endsWith('/>');
  let depth = 0;
  return texts.flatMap((text, index): Token[] => {
    if (isText(text)) return [{ kind: 'text', text }];
    const before = texts[index - 1];
    const closes = text.startsWith('</');
    if (closes) depth = Math.max(0, depth - 1);
    const line = isText(before) || (closes && opens(before)) ? [] : [lineAt(depth)];
    if (opens(text)) depth++;
    if (/^<[!?]/.test(text)) return [...line, { kind: 'comment', text }];
    const parts = text.split(/("[^"]*"|'[^']*')/);
    return [
      ...line,
      ...parts.map((part, place): Token => ({ kind: place % 2 ? 'string' : 'name', text: part })),
    ];
  });
}

/** Characters that cannot be seen, or that reorder their neighbours, are shown by their number. */
export function withVisibleControls(text: string): string {
  return text.replace(/(?![\t\r\n\u200c\u200d])[\p{Cc}\p{Cf}]/gu, (character) => {
    return `⟨U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}⟩`;
  });
}
