/* What an expression in CEL sees of a message: `message`, `json` and `xml`. */
import { Environment } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import type { Description } from '../sdk/protocol/api/messages.js';

/** A body that is parsed only when an expression asks. Either method throws if it is not of that kind. */
export interface Content {
  size: number;
  json(): unknown;
  /** The result of an XPath 1.0 expression, with a node set as the text of each node. */
  xpath(path: string): string | number | boolean | string[];
}

export const bodyVariables = ['json', 'xml'];

/** The library's `matches` runs on RegExp, which can take exponential time, so calls are renamed to this. */
export const linearMatches = 'matchesRe2';

const regularExpressions = new LRUCache<string, RE2JS>({
  max: 256,
  memoMethod: (source) => RE2JS.compile(source),
});

class Xml {
  constructor(readonly content: Content) {}
}

const messageFields = {
  id: 'string',
  channel: 'string',
  origin: 'string',
  sender: 'string',
  sentAt: 'google.protobuf.Timestamp',
  type: 'string',
  correlationId: 'string',
  orderingKey: 'string',
  contentType: 'string',
  headers: 'map<string, string>',
  priority: 'int',
  size: 'int',
  attachments: 'list<map<string, dyn>>',
  marks: 'map<string, dyn>',
};

export const environment = new Environment({ enableOptionalTypes: true, limits: { maxDepth: 32 } })
  .registerVariable({ name: 'message', schema: messageFields })
  .registerVariable('json', 'dyn')
  .registerType('Xml', { ctor: Xml, fields: {} })
  .registerVariable('xml', 'Xml')
  .registerFunction('Xml.has(string): bool', ({ content }: Xml, path: string) =>
    content.xpath(`boolean(${path})`),
  )
  .registerFunction('Xml.texts(string): list<string>', textsAt)
  .registerFunction('Xml.text(string): string', textAt)
  .registerFunction('Xml.number(string): double', numberAt)
  .registerFunction(`string.${linearMatches}(string): bool`, (text: string, source: string) =>
    regularExpressions.memo(source).matcher(text).find(),
  );

// Every number in JSON is a double, so `json.staff * 10` would otherwise fail, and only once a message came.
const arithmetic: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
};
for (const [sign, apply] of Object.entries(arithmetic)) {
  const onDoubles = (left: unknown, right: unknown): number => apply(Number(left), Number(right));
  environment.registerOperator(`double ${sign} int: double`, onDoubles);
  environment.registerOperator(`int ${sign} double: double`, onDoubles);
}

/** A header field that the sender left out is empty, as is usual in CEL. */
export function variablesOf(message: Description, content: Content): object {
  let json: unknown;
  return {
    message: {
      id: message.id,
      channel: message.channel,
      origin: message.marks?.via?.origin ?? message.channel,
      sender: message.sender,
      sentAt: new Date(message.sentAt),
      type: message.type ?? '',
      correlationId: message.correlationId ?? '',
      orderingKey: message.orderingKey ?? '',
      contentType: message.contentType,
      headers: withMaps(message.headers),
      priority: BigInt(message.priority ?? 0),
      size: BigInt(content.size),
      attachments: withMaps(message.attachments.map((file) => ({ ...file, size: BigInt(file.size) }))),
      marks: withMaps(message.marks ?? {}),
    } satisfies Record<keyof typeof messageFields, unknown>,
    get json(): unknown {
      return (json ??= withMaps(content.json()));
    },
    xml: new Xml(content),
  };
}

/** The library tells a value's type by its `constructor`, which in a plain object could be the sender's field. */
function withMaps(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withMaps);
  return new Map(Object.entries(value).map(([name, field]) => [name, withMaps(field)]));
}

/** A fault in what a message holds. Its text never quotes the message. */
export class ContentError extends Error {}

function textsAt({ content }: Xml, path: string): string[] {
  return [content.xpath(path)].flat().map(String);
}

/** Taking the first of several would let a sender hide the one that its readers act on. */
function textAt(xml: Xml, path: string): string {
  const [text, ...others] = textsAt(xml, path);
  if (text === undefined) throw new ContentError(`nothing is at ${path}`);
  if (others.length > 0) throw new ContentError(`more than one node is at ${path}`);
  return text;
}

function numberAt(xml: Xml, path: string): number {
  const text = textAt(xml, path).trim();
  if (text === '' || !Number.isFinite(Number(text))) throw new ContentError(`no number is at ${path}`);
  return Number(text);
}
