import type { Envelope } from '../../../sdk/protocol/api/messages.js';

/** Each field as a `Quayside-*` header, named and encoded as a sender would. Lists and objects are JSON. Trace context has headers of its own. */
export function envelopeHeaders({ contentType, headers: own, ...fields }: Envelope): Record<string, string> {
  const headers: Record<string, string> = { 'content-type': contentType };
  for (const [field, value] of Object.entries<unknown>(fields)) {
    if (field === 'traceparent' || field === 'tracestate') continue;
    if (value === null || value === undefined || (Array.isArray(value) && value.length === 0)) continue;
    const name = field.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    headers[`quayside-${name}`] = encodeValue(typeof value === 'string' ? value : JSON.stringify(value));
  }
  for (const [name, value] of Object.entries(own)) {
    headers[`quayside-header-${encodeName(name)}`] = encodeValue(value);
  }
  return headers;
}

/** Leaves times and addresses readable. Some decoders take a plus for a space. */
function encodeValue(text: string): string {
  return encodeURI(text).replaceAll('+', '%2B');
}

/** Capitals are encoded too, since HTTP does not keep the case of names. */
function encodeName(name: string): string {
  return name.replace(/[^a-z\d._-]+/g, (run) => Buffer.from(run).toString('hex').replace(/../g, '%$&'));
}
