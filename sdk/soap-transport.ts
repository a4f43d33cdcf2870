import type { Gateway } from './gateway.js';
import type { SendOptions, Target } from './outgoing.js';
import { hasCode, QuaysideError } from './protocol/errors.js';
import {
  actionIn,
  contentIdHeaders,
  envelopeNamespaces,
  prologLength,
  withContentIds,
} from './protocol/soap.js';
import type { Reply, RequestOptions } from './requesting.js';

/** What a client of the package `soap` calls in place of HTTP. Its own type for the result is Axios's, and unused. */
export interface SoapTransport {
  request(
    url: string,
    envelope: string | null,
    callback: (error: unknown, response?: SoapResponse, body?: string) => unknown,
    headers?: Record<string, string | undefined>,
    options?: SoapCallOptions,
    client?: SoapClient,
  ): Promise<never>;
}

/** The second argument of a client's method. */
export interface SoapCallOptions {
  /** In milliseconds. */
  timeout?: number;
  attachments?: { name: string; contentId: string; mimetype: string; body: string | Uint8Array }[];
  /** The options of `send` or `request`, for this call. */
  quayside?: SendOptions & RequestOptions;
}

interface SoapResponse {
  status: number;
  headers: Record<string, string>;
  data: string;
  mtomResponseAttachments?: { parts: { body: Buffer; headers: Record<string, string> }[] };
}

interface SoapClient {
  lastMessage?: string;
  wsdl: { definitions: { bindings: Record<string, { methods: Record<string, SoapOperation> }> } };
}

interface SoapOperation {
  input?: { $name?: string } | null;
  output?: object | null;
}

/**
 * The `httpClient` for a client of the package `soap`. Each envelope goes to the target, whole but for any password: as a
 * request, or as a plain message if the WSDL gives its operation no output.
 */
export function soapTransport(
  gateway: Gateway,
  target: Target,
  defaults: RequestOptions = {},
): SoapTransport {
  return {
    request(url, envelope, callback, headers = {}, call = {}, client) {
      const answer = async (): Promise<SoapResponse> => {
        if (envelope === null) return fetchDescription(url, headers);
        const options = optionsOf(headers, call, defaults);
        const body = withoutPasswords(envelope);
        if (!isOneWay(client)) return responseOf(gateway.request(target, body, options));
        const { id, status } = await gateway.send(target, body, options);
        return { status: 202, headers: { 'quayside-id': id, 'quayside-status': status }, data: '' };
      };
      return answer().then((response) => callback(null, response, response.data), callback) as Promise<never>;
    },
  };
}

/** The client also reads its WSDL through its transport. */
async function fetchDescription(url: string, headers: object): Promise<SoapResponse> {
  const response = await fetch(url, { headers: { ...headers } });
  return { status: response.status, headers: {}, data: await response.text() };
}

/** Every reader of the channel gets the envelope, and its history may keep it. */
function withoutPasswords(envelope: string): string {
  const bodyStart = envelope.search(/<([^\s:<>]+:)?Body[\s/>]/);
  return envelope.replace(/<((?:[^\s:<>]+:)?Security)[\s>].*?<\/\1\s*>/gs, (block, _name, start: number) =>
    start < bodyStart && /[<:]Password[\s>]/.test(block) ? '' : block,
  );
}

function isOneWay(client: SoapClient | undefined): boolean {
  const element = rootOf(client?.lastMessage ?? '')?.name;
  const operations = Object.values(client?.wsdl.definitions.bindings ?? {})
    .flatMap(({ methods }) => Object.entries(methods))
    .filter(([name, { input }]) => element === name || element === input?.$name);
  return operations.length > 0 && operations.every(([, { output }]) => !output);
}

function optionsOf(
  headers: Record<string, string | undefined>,
  { timeout, attachments = [], quayside }: SoapCallOptions,
  defaults: RequestOptions,
): SendOptions & RequestOptions {
  const contentType = headers['Content-Type'] ?? 'text/xml';
  const options = { ...defaults, ...(timeout && { timeoutMs: timeout }), ...quayside };
  return {
    type: actionIn(contentType, headers.SOAPAction),
    ...options,
    contentType: `${contentType.replace(/;.*/, '')}; charset=utf-8`,
    headers: { ...options.headers, ...contentIdHeaders(attachments) },
    attachments: attachments.map(({ name, mimetype, body }) => ({ name, contentType: mimetype, data: body })),
  };
}

async function responseOf(requesting: Promise<Reply>): Promise<SoapResponse> {
  const reply = await requesting.catch((error: unknown) => {
    const cause = hasCode(error, 'provider_error') ? (error.cause as Reply) : undefined;
    if (cause && /^(Fault|Envelope)$/.test(rootOf(cause.text())?.name ?? '')) return cause;
    throw error;
  });
  const parts = withContentIds(reply.attachments, reply.headers).map(
    async ({ index, contentType, contentId }) => ({
      body: await reply.readAttachment(index),
      headers: { 'content-type': contentType, 'content-id': `<${contentId}>` },
    }),
  );
  return {
    status: reply.reply?.isError ? 500 : 200,
    headers: reply.headers,
    data: envelopeAround(reply.text()),
    mtomResponseAttachments: parts.length > 0 ? { parts: await Promise.all(parts) } : undefined,
  };
}

/** A provider may reply with an envelope, a Body, or only what is in that. The client takes either version. */
function envelopeAround(text: string): string {
  const root = rootOf(text);
  if (!root && text !== '') throw new QuaysideError('provider_error', 'The reply is not XML');
  const content = text.slice(root?.start);
  if (root?.name === 'Envelope') return content;
  const body = root?.name === 'Body' ? content : `<soap:Body>${content}</soap:Body>`;
  return `<soap:Envelope xmlns:soap="${envelopeNamespaces['1.1']}">${body}</soap:Envelope>`;
}

/** The local name of a document's root, and where its tag starts. */
function rootOf(text: string): { name: string; start: number } | undefined {
  const start = prologLength(text);
  const name = /^<(?:[^\s:/>]+:)?([^\s/>]+)/.exec(text.slice(start))?.[1];
  return name === undefined ? undefined : { name, start };
}
