import type { Actor, Driver, Inbox, Options } from './driver.js';
import { administrationOver } from './http-administration.js';
import { HttpClient, path } from './http-client.js';

type Target = Actor['mailbox'];

export const httpDriver: Driver = {
  name: 'plain HTTP',
  visit(url) {
    const http = new HttpClient(url);
    return {
      send: (body) => send(http, '/v1/visitor/messages', String(body)),
      askToRegister: (json) => http.call('POST', '/v1/visitor/registrations', [202], { json }),
      acceptInvitation: (invitation, password) =>
        http.call('POST', '/v1/invitations/accept', [200], { json: { invitation, password } }),
    };
  },
  async logIn(url, name, password) {
    return actorOver(await new HttpClient(url).logIn(name, password), name);
  },
};

export function actorOver(http: HttpClient, name: string): Actor {
  return {
    ...administrationOver(http, name),
    name,
    mailbox: { member: name },
    send: (target, body, options) => send(http, `${addressOf(target)}/messages`, body, options),
    open: (target) => open(http, typeof target === 'string' ? addressOf(target) : '/v1/mailbox'),
    async readAttachment(id, index) {
      const response = await http.fetch('GET', path`/v1/messages/${id}/attachments/${index}`, [200]);
      return Buffer.from(await response.arrayBuffer());
    },
    close: async () => {},
  };
}

export function addressOf(target: Target) {
  return typeof target === 'string' ? path`/v1/channels/${target}` : path`/v1/members/${target.member}`;
}

async function send(http: HttpClient, at: string, content: string | Buffer, options: Options = {}) {
  const type =
    options.contentType ??
    (typeof content === 'string' ? 'text/plain; charset=utf-8' : 'application/octet-stream');
  const headers = headersOf(options);
  let body: Buffer | FormData = Buffer.from(content);
  if (options.attachments) {
    body = new FormData();
    body.append('body', new Blob([content], { type }));
    for (const { name, contentType, data } of options.attachments)
      body.append('attachment', new Blob([data], { type: contentType }), name);
  } else {
    headers['Content-Type'] = type;
  }
  const response = await http.fetch('POST', at, [201, 202], { headers, body });
  const sent = JSON.parse(await response.text());
  if ((response.status === 201) !== (sent.status === 'published'))
    throw new Error(`A message that is ${sent.status} was answered with ${response.status}`);
  return sent;
}

export function headersOf(options: Options) {
  const fields = [
    ['Type', options.type],
    ['Correlation-Id', options.correlationId],
    ['Ordering-Key', options.orderingKey],
    ['Expires-In-Seconds', options.expiresInSeconds],
    ...Object.entries(options.headers ?? {}).map(([name, value]) => [`Header-${name}`, value]),
  ];
  const headers: Record<string, string> = {};
  for (const [name, value] of fields)
    if (value !== undefined) headers[`Quayside-${name}`] = encodeURIComponent(value);
  if (options.idempotencyKey) headers['Idempotency-Key'] = options.idempotencyKey;
  return headers;
}

function open(http: HttpClient, base: string): Inbox {
  let unsettled: string | undefined;
  const tell = (verdict: string, receipt: string, more?: object) => {
    unsettled = undefined;
    return http.call('POST', `${base}/${verdict}`, [204], { json: { receipts: [receipt], ...more } });
  };
  return {
    async next() {
      const json = { max: 1, waitSeconds: 20 };
      const [message] = (await http.call('POST', `${base}/receive`, [200], { json })).messages;
      if (!message) throw new Error(`Nothing arrived at ${base}`);
      const { receipt, body, bodyBase64 } = message;
      unsettled = receipt;
      return {
        ...message,
        body: body === undefined ? Buffer.from(bodyBase64, 'base64') : Buffer.from(body),
        acknowledge: () => tell('acknowledge', receipt),
        retry: (reason) => tell('retry', receipt, { reason }),
        reject: (reason) => tell('reject', receipt, { reason }),
      };
    },
    async close() {
      // HTTP has no connection to lose: a receiver is gone when its lease ends, which this brings forward.
      if (unsettled) await tell('extend', unsettled, { leaseSeconds: 1 });
    },
  };
}
