import { limits } from '../../sdk/protocol/limits.js';

/** Only these fields' text is recorded, so that a secret in the input of a new route stays out by default. */
const harmless = new Set([
  ...['name', 'names', 'member', 'members', 'owner', 'sender', 'channel', 'resource'],
  ...['id', 'ids', 'kind', 'right', 'role', 'moderation', 'reason', 'since', 'form'],
  ...['subject', 'identifier'],
]);
/** What an answer adds to its request: which thing was made or decided, and how many. */
const telling = new Set([
  'id',
  'name',
  'version',
  'kind',
  'member',
  'channel',
  'right',
  'count',
  'identifier',
]);

const withheld = '(withheld)';
const mostItems = 32;

type Fields = Record<string, unknown>;

export function describeParams(params: object): Fields {
  return mapFields(params, (value) => clip(String(value)));
}

export function describeInput(input: unknown): Fields {
  return mapFields(input, (value, field) => describeValue(value, harmless.has(field)));
}

export function describeResult(answer: unknown): Fields | undefined {
  const fields = Object.entries(Object(answer) as Fields).filter(
    ([field, value]) => telling.has(field) && value !== null,
  );
  return fields.length > 0 ? describeInput(Object.fromEntries(fields)) : undefined;
}

function describeValue(value: unknown, isHarmless: boolean): unknown {
  if (isPlain(value)) return value;
  if (typeof value === 'string') return isHarmless ? clip(value) : withheld;
  if (Array.isArray(value)) {
    if (!isHarmless) return withheld;
    const items = value.slice(0, mostItems).map((item) => (typeof item === 'string' ? clip(item) : withheld));
    return value.length > mostItems ? [...items, `(${value.length - mostItems} more)`] : items;
  }
  return Object.values(value as Fields).every(isPlain) ? mapFields(value, (plain) => plain) : withheld;
}

function isPlain(value: unknown): boolean {
  return value === null || value === undefined || typeof value === 'number' || typeof value === 'boolean';
}

function mapFields(given: unknown, describe: (value: unknown, field: string) => unknown): Fields {
  const fields = Object.entries(Object(given) as Fields).slice(0, mostItems);
  return Object.fromEntries(fields.map(([field, value]) => [clip(field), describe(value, field)]));
}

function clip(text: string): string {
  return text.slice(0, limits.fieldLength);
}
