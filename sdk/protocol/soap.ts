import { unescape } from 'node:querystring';
import { MIMEType } from 'node:util';

export const envelopeNamespaces = {
  '1.1': 'http://schemas.xmlsoap.org/soap/envelope/',
  '1.2': 'http://www.w3.org/2003/05/soap-envelope',
} as const;

/** The message's header that lists its attachments' Content-IDs, in order and percent-encoded, if their names do not. */
const contentIdsHeader = 'soap-content-ids';

export function contentIdHeaders(parts: { name: string; contentId: string }[]): Record<string, string> {
  if (parts.every(({ name, contentId }) => contentId === '' || contentId === name)) return {};
  return { [contentIdsHeader]: parts.map(({ contentId }) => encodeURIComponent(contentId)).join(',') };
}

/** Gives each attachment the Content-ID that it came with, or else its name: fit for a MIME header, and unique. */
export function withContentIds<Attachment extends { name: string }>(
  attachments: Attachment[],
  headers: Record<string, string> = {},
): (Attachment & { contentId: string })[] {
  const given = headers[contentIdsHeader]?.split(',') ?? [];
  const taken = new Set<string>();
  return attachments.map((attachment, index) => {
    const wanted = unescape(given[index] ?? '') || attachment.name;
    let contentId = wanted.replace(/[^\x20-\x7e]|[<>]/gu, encodeURIComponent);
    while (taken.has(contentId)) contentId = `${index}.${contentId}`;
    taken.add(contentId);
    return { ...attachment, contentId };
  });
}

/** SOAP 1.1 has a header for the action. In 1.2 it is a parameter of the media type, which MTOM may nest in its own. */
export function actionIn(contentType: string, soapAction: string | undefined): string | undefined {
  const { params } = new MIMEType(contentType);
  const nested = /;\s*action="([^"]*)"/.exec(params.get('start-info') ?? '')?.[1];
  return (params.get('action') ?? nested ?? soapAction?.replace(/^"(.*)"$/, '$1')) || undefined;
}

/** How much of an XML document is declaration, comments and white space, before its DOCTYPE or root. */
export function prologLength(text: string): number {
  const prologPart = /\s+|<\?.*?\?>|<!--.*?-->/sy;
  let length = 0;
  while (prologPart.test(text)) length = prologPart.lastIndex;
  return length;
}
