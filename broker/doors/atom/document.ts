/* A page of a channel's history as an Atom feed (RFC 4287), paged as in RFC 5005. */
import { isUtf8 } from 'node:buffer';
import { atomNamespace, atomType, type Headline } from '../../../extensions/feeds/jobs.js';
import { attributeList, escapeText, fitsXml } from '../../../extensions/feeds/xml-text.js';
import type { Description } from '../../../sdk/protocol/api/messages.js';
import { namesOtherCharset } from '../../../sdk/protocol/cloudevents-attributes.js';

export interface PageEntry {
  message: Description;
  sequence: number;
  publishedAt: Date;
  body: Buffer;
  /** If the message is itself an entry of a feed. */
  headline?: Headline;
}

export interface FeedPage {
  id: string;
  title: string;
  subtitle: string;
  createdAt: Date;
  /** By their relation. */
  links: Record<string, string | undefined>;
  /** The feed's address, without a query. */
  feed: string;
  /** Where the paths of the API start. */
  root: string;
  /** Newest first. */
  entries: PageEntry[];
}

export function writeFeed(page: FeedPage): string {
  const { id, title, subtitle, createdAt, links, entries } = page;
  return lines(
    '<?xml version="1.0" encoding="utf-8"?>',
    `<feed${attributeList({ xmlns: atomNamespace, 'xmlns:quayside': 'urn:quayside:feed' })}>`,
    element('id', id),
    element('title', title),
    element('subtitle', subtitle || undefined),
    element('updated', (entries[0]?.publishedAt ?? createdAt).toISOString()),
    ...Object.entries(links).map(([rel, href]) => href && empty('link', { rel, type: atomType, href })),
    ...entries.map((entry) => writeEntry(entry, page)),
    '</feed>\n',
  );
}

function writeEntry({ message, sequence, publishedAt, body, headline }: PageEntry, page: FeedPage): string {
  const { id, type, headers, contentType } = message;
  const text = isUtf8(body) && !namesOtherCharset(contentType) ? body.toString() : undefined;
  const isText = text !== undefined && fitsXml(text);
  const summary = headline?.summary ?? (isText ? undefined : `${body.length} bytes of ${contentType}`);
  return lines(
    '<entry>',
    element('id', `urn:quayside:message:${id}`),
    element('title', headline?.title ?? headers['ce-subject'] ?? type ?? `Message ${sequence}`),
    element('published', message.sentAt),
    element('updated', publishedAt.toISOString()),
    `<author>${element('name', message.sender)}</author>`,
    type && empty('category', { scheme: 'urn:quayside:type', term: type }),
    empty('link', {
      rel: 'alternate',
      href: headline?.link ?? `${page.feed}?before=${sequence + 1}&limit=1`,
    }),
    ...message.attachments.map(({ index, name, contentType: fileType, size }) => {
      const href = `${page.root}v1/messages/${id}/attachments/${index}`;
      return empty('link', { rel: 'enclosure', href, type: fileType, length: size, title: name });
    }),
    element('summary', summary),
    // Never the body's own type, or a reader would render a sender's HTML.
    isText
      ? element('content', text, { type: 'text' })
      : element('content', body.toString('base64'), { type: 'application/octet-stream' }),
    element('quayside:sequence', String(sequence)),
    element('quayside:contentType', contentType),
    element('quayside:correlationId', message.correlationId ?? undefined),
    ...Object.entries(headers).map(([name, value]) => element('quayside:header', value, { name })),
    '</entry>',
  );
}

function element(name: string, text: string | undefined, attributes = {}): string {
  return text === undefined ? '' : `<${name}${attributeList(attributes)}>${escapeText(text)}</${name}>`;
}

function empty(name: string, attributes: Record<string, string | number>): string {
  return `<${name}${attributeList(attributes)}/>`;
}

function lines(...parts: (string | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n');
}
