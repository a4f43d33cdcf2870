import type { IncomingHttpHeaders } from 'node:http';
import type { Envelope } from '../../sdk/index.js';

const ownPrefix = 'quayside-header-';

/** Reads the envelope from a webhook's request, as an endpoint would. */
export function envelopeOf(headers: IncomingHttpHeaders): Envelope {
  const text = (name: string): string | null => {
    const value = headers[`quayside-${name}`];
    return value === undefined ? null : decodeURIComponent(String(value));
  };
  const json = (name: string): unknown => JSON.parse(text(name) ?? 'null') ?? undefined;
  const own = Object.entries(headers)
    .filter(([name]) => name.startsWith(ownPrefix))
    .map((header) => [header[0].slice(ownPrefix.length), String(header[1])].map(decodeURIComponent));
  return {
    id: text('id'),
    channel: text('channel'),
    sequence: json('sequence'),
    sender: text('sender'),
    sentAt: text('sent-at'),
    expiresAt: text('expires-at'),
    type: text('type'),
    correlationId: text('correlation-id'),
    orderingKey: text('ordering-key'),
    headers: Object.fromEntries(own) as unknown,
    contentType: headers['content-type'],
    attachments: json('attachments') ?? [],
    request: json('request'),
    reply: json('reply'),
    marks: json('marks'),
    attempt: json('attempt'),
    redelivered: json('redelivered'),
    redriven: json('redriven'),
  } as Envelope;
}
