/*
 * How a CloudEvent lies in a message. Its data is the body, so that validation, filters and receivers treat it like
 * any other; `type` and `datacontenttype` are the message's; and each other attribute NAME is the header `ce-NAME`.
 */
import { invalid } from './errors.js';
import { checkTime } from './header.js';

export type Attributes = Record<string, string | number | boolean>;

export const structuredType = 'application/cloudevents+json';
export const batchType = 'application/cloudevents-batch+json';
export const attributePrefix = 'ce-';
/** Begins the names of the attributes that the gateway alone sets. */
export const gatewayPrefix = 'quayside';

/** What text and bytes cannot tell about an event that came as JSON: headers, each a list of words. */
export const notes = {
  /** The attributes that were numbers or booleans. */
  literals: 'cloudevents-literals',
  /** `base64` or `empty` for how the data was written, and `untyped` if there was no `datacontenttype`. */
  data: 'cloudevents-data',
} as const;

/** The specification allows none of these in an attribute. */
export const forbiddenCharacters = /[\p{Cc}\p{Noncharacter_Code_Point}\p{Surrogate}]/gu;

const required = ['specversion', 'id', 'source', 'type'];
const textual = [...required, 'datacontenttype', 'dataschema', 'subject', 'time'];
const timestamp = /^[\d-]+T\d\d:\d\d:\d\d/i;

/** The content type of data whose event names none. */
export function impliedType(isBase64: boolean): string {
  return isBase64 ? 'application/octet-stream' : 'application/json';
}

export function isEventFormat(contentType: string): boolean {
  return /^application\/cloudevents/i.test(contentType);
}

export function isJsonType(contentType: string): boolean {
  return /^[^/]+\/([^;]+\+)?json\s*(;|$)/i.test(contentType);
}

export function namesOtherCharset(contentType: string): boolean {
  return /;\s*charset=(?!"?utf-?8)/i.test(contentType);
}

export function isUriReference(text: string): boolean {
  return !/[^\w.~:/?#[\]@!$&'()*+,;=%-]|%(?![\da-f]{2})/i.test(text);
}

/** Throws unless these are the attributes of a CloudEvent 1.0. `prefix` goes before a faulty one's name. */
export function checkAttributes(given: Record<string, unknown>, prefix = ''): asserts given is Attributes {
  for (const name of required) {
    if (given[name] === undefined) throw invalid(prefix + name, 'is required in a CloudEvent');
  }
  for (const [name, value] of Object.entries(given)) {
    const field = prefix + name.slice(0, 100);
    if (!/^[a-z\d]+$/.test(name) || name === 'data')
      throw invalid(field, "cannot be an attribute's name, which has lower-case letters and digits only");
    if (textual.includes(name) && (typeof value !== 'string' || value === ''))
      throw invalid(field, 'must be a string that is not empty');
    if (typeof value === 'string') checkText(field, name, value);
    else if (typeof value !== 'boolean' && (typeof value !== 'number' || (value | 0) !== value))
      throw invalid(field, 'must be a string, a boolean or a whole number of 32 bits');
  }
}

function checkText(field: string, name: string, value: string): void {
  if (value.search(forbiddenCharacters) >= 0) throw invalid(field, 'must not contain control characters');
  if (name === 'specversion' && value !== '1.0') throw invalid(field, 'must be 1.0');
  if (name === 'source' && !isUriReference(value))
    throw invalid(field, 'must be a URI reference, such as /registers/population');
  if (name === 'dataschema' && !(isUriReference(value) && URL.canParse(value)))
    throw invalid(field, 'must be an absolute URI');
  // RFC 3339 is stricter about the seconds and the T, and allows a leap second.
  if (name === 'time') checkTime(field, timestamp.test(value) && value.replace(/(?<=T\d\d:\d\d:)60/i, '59'));
}
