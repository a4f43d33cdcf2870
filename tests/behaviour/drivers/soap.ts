import { envelope, include, mtom, parse, soap12, wsa } from '../../soap/wire.js';
import type { Actor, Driver, Options } from './driver.js';
import { HttpClient } from './http-client.js';
import { actorOver, addressOf, headersOf, httpDriver } from './http.js';

/** SOAP only sends, so everything else goes over plain HTTP. */
export const soapDriver: Driver = {
  name: 'SOAP',
  visit: httpDriver.visit,
  async logIn(url, name, password) {
    const http = await new HttpClient(url).logIn(name, password);
    return {
      ...actorOver(http, name),
      send: (target, body, options = {}) => send(`${url}${addressOf(target)}/soap`, http, body, options),
    };
  },
};

const escaped = (text?: string) => text?.replace(/[&<"\r]/g, (character) => `&#${character.charCodeAt(0)};`);

/** The operation Send: in SOAP 1.2, or with attachments in 1.1 and MTOM. */
async function send(url: string, http: HttpClient, content: string | Buffer, options: Options) {
  const { type, correlationId, idempotencyKey, contentType, attachments, ...rest } = options;
  const header = wsa({
    Action: escaped(type),
    MessageID: escaped(idempotencyKey),
    RelatesTo: escaped(correlationId),
  });
  const typed = contentType ? ` contentType="${escaped(contentType)}"` : '';
  const operation = (name: string, value?: string) =>
    `<Send xmlns="urn:quayside:soap"><${name}${typed}>${value}</${name}></Send>`;
  const text = typeof content === 'string' && operation('Text', escaped(content));
  const { body, type: mediaType } = attachments
    ? mtom(envelope(text || operation('Bytes', include('body')), header), [
        ...(text ? [] : [{ id: 'body', data: content }]),
        ...attachments.map((attachment, index) => ({ ...attachment, id: `${index}@test` })),
      ])
    : {
        body: envelope(text || operation('Bytes', content.toString('base64')), header, { soap: soap12 }),
        type: 'application/soap+xml',
      };
  const response = await fetch(url, {
    method: 'POST',
    headers: { ...headersOf(rest), authorization: `Bearer ${http.token}`, 'content-type': mediaType },
    body,
  });
  const { SendResponse, Fault } = (await parse(await response.text())).Body;
  if (response.ok !== !Fault) throw new Error(`The envelope does not fit the status ${response.status}`);
  if (Fault) throw refusalOf(Fault);
  const { Id, Status, Sequence, Recipients } = SendResponse;
  const numbers = Sequence && { sequence: Number(Sequence), recipients: Number(Recipients) };
  return { id: Id, status: Status, ...numbers } as Awaited<ReturnType<Actor['send']>>;
}

function refusalOf(fault) {
  const { Code, Id, RejectedBy, RetryAfterMs, Error: errors } = (fault.Detail ?? fault.detail).Problem;
  const details = {
    id: Id,
    rejectedBy: RejectedBy,
    retryAfterMs: RetryAfterMs && Number(RetryAfterMs),
    errors: errors && [errors].flat().map(({ Field, Message }) => ({ field: Field, message: Message })),
  };
  return Object.assign(new Error(fault.Reason?.Text ?? fault.faultstring), { code: Code, details });
}
