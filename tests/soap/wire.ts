import { parseStringPromise, processors } from 'xml2js';

export const soap11 = 'http://schemas.xmlsoap.org/soap/envelope/';
export const soap12 = 'http://www.w3.org/2003/05/soap-envelope';
export const type12 = 'application/soap+xml';
const xop = 'http://www.w3.org/2004/08/xop/include';

export function envelope(body: string, header = '', { soap = soap11, declarations = '' } = {}) {
  const head = header && `<s:Header>${header}</s:Header>`;
  return `<s:Envelope xmlns:s="${soap}"${declarations}>${head}<s:Body>${body}</s:Body></s:Envelope>`;
}

export function wsa(blocks: Record<string, string | undefined>) {
  return Object.entries(blocks)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `<a:${name} xmlns:a="http://www.w3.org/2005/08/addressing">${value}</a:${name}>`)
    .join('');
}

export function include(contentId: string) {
  return `<xop:Include xmlns:xop="${xop}" href="cid:${encodeURIComponent(contentId)}"/>`;
}

export interface Part {
  id: string;
  data: Buffer | string;
  contentType?: string;
  name?: string;
}

export function mtom(root: string, parts: Part[]) {
  const all = [{ id: 'root', data: root, contentType: 'application/xop+xml; type="text/xml"' }, ...parts];
  const pieces = all.flatMap(({ id, data, contentType = 'application/octet-stream', name }: Part) => [
    `--edge\r\nContent-Type: ${contentType}\r\nContent-ID: <${id}>\r\n`,
    name === undefined ? '\r\n' : `Content-Disposition: attachment; filename="${name}"\r\n\r\n`,
    data,
    '\r\n',
  ]);
  return {
    body: Buffer.concat([...pieces, '--edge--\r\n'].map((piece) => Buffer.from(piece))),
    type: 'multipart/related; type="application/xop+xml"; start="<root>"; boundary=edge',
  };
}

/** An envelope as plain objects, read by another parser than the gateway's. */
export async function parse(text: string) {
  const options = { explicitArray: false, ignoreAttrs: true, tagNameProcessors: [processors.stripPrefix] };
  return (await parseStringPromise(text, options)).Envelope;
}
