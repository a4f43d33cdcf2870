import { createScanner } from 'jsonc-parser';
import { decodeUtf8, parseJsonBody } from '../../platform/http/body.js';
import { type EventMessage, readJsonEvent } from '../../sdk/protocol/cloudevents-reading.js';
import { invalid } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';

export interface JsonEvents {
  bytes: Buffer;
  isBatch: boolean;
}

/** Reads one CloudEvent in the JSON format, or a batch of them. */
export function readJsonEvents({ bytes, isBatch }: JsonEvents): EventMessage[] {
  const text = decodeUtf8('body', bytes);
  const parsed = parseJsonBody(text);
  if (!isBatch) return [readJsonEvent(parsed, dataTexts(text, 1)[0])];
  if (!Array.isArray(parsed)) throw invalid('body', 'must be a batch of CloudEvents, which is a JSON array');
  if (parsed.length > limits.batchMessages)
    throw invalid('body', `must not have more than ${limits.batchMessages} events`, 'too_large');
  const texts = dataTexts(text, 2);
  return parsed.map((event, index) => readJsonEvent(event, texts[index], `${index}.`));
}

/** The member `data` of each object at a depth of valid JSON, as it is written: parsing would round its numbers. */
function dataTexts(json: string, eventDepth: number): (string | undefined)[] {
  const scanner = createScanner(json, true);
  const texts: (string | undefined)[] = [];
  let depth = 0;
  let lastString = '';
  let start: number | undefined;
  for (scanner.scan(); scanner.getTokenOffset() < json.length; scanner.scan()) {
    const offset = scanner.getTokenOffset();
    const token = json[offset];
    if (depth === eventDepth) {
      if (token === '"') lastString = scanner.getTokenValue();
      if (token === ':' && lastString === 'data') start = offset + 1;
      if (start !== undefined && (token === ',' || token === '}')) {
        texts[texts.length - 1] = json.slice(start, offset).trim();
        start = undefined;
      }
    }
    if (token === '}' || token === ']') depth -= 1;
    if ((token === '{' || token === '[') && ++depth === eventDepth) texts.push(undefined);
  }
  return texts;
}
