import type { Request, Response } from 'express';
import Type from 'typebox';
import { mediaTypes } from '../../../extensions/soap/names.js';
import { visitOf } from '../../../platform/http/application.js';
import { problemDocument, problemType } from '../../../platform/http/problem.js';
import { type RawInput, route, type Route } from '../../../platform/http/route.js';
import { Input } from '../../../sdk/protocol/api/common.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import { timeoutOf, TimeoutSeconds } from '../http/calling.js';
import { messageInput } from '../http/message-input.js';
import type { DoorServices } from '../services.js';
import { authenticate } from './admission.js';
import { SoapDoor } from './door.js';
import type { SoapProtocol } from './exchange.js';
import { reliableMessaging } from './reliable/destination.js';
import { writeWsdl } from './wsdl.js';

interface Place {
  base: string;
  ids: { send: string; request: string; wsdl: string };
  channelOf: (params: { channel?: string; name?: string }) => string;
}

const places: Place[] = [
  {
    base: '/v1/channels/{channel}/soap',
    ids: { send: 'sendSoap', request: 'requestSoap', wsdl: 'getWsdl' },
    channelOf: ({ channel = '' }) => channel,
  },
  {
    base: '/v1/members/{name}/soap',
    ids: { send: 'sendSoapToMember', request: 'requestSoapOfMember', wsdl: 'getWsdlOfMember' },
    channelOf: ({ name = '' }) => mailboxName(name),
  },
];

const envelopeTypes = [...Object.values(mediaTypes), 'application/xml', 'multipart/related'];
const raw: RawInput = {
  content: Object.fromEntries(envelopeTypes.map((type) => [type, {}])),
  headers: messageInput.headers,
};
const Flag = Type.Optional(Type.String({ maxLength: 0 }));

export function soapRoutes(services: DoorServices): Route[] {
  const protocols: SoapProtocol[] = [reliableMessaging(services)];
  const door = new SoapDoor(services, protocols);

  function posting({ base, ids, channelOf }: Place, awaitsReply: boolean): Route {
    const purpose = awaitsReply ? 'as a request, and wait for its reply' : 'as a message';
    return route(
      {
        method: 'post',
        path: awaitsReply ? `${base}/request` : base,
        operationId: awaitsReply ? ids.request : ids.send,
        summary: `Send a SOAP envelope ${purpose} (a member, by the usual credentials or a UsernameToken)`,
        // The credentials may be in the envelope, so the door asks for them itself.
        access: 'anyone',
        query: Input({ timeoutSeconds: TimeoutSeconds }),
        raw,
        responses: { 200: 'bytes', 202: 'nothing', 500: 'bytes' },
      },
      async ({ params, query, request, response, signal }) => {
        const channel = channelOf(params);
        if (!isEnvelope(request)) refuseMediaType(response);
        else
          await door.take({ request, response, signal, channel, awaitsReply, timeoutMs: timeoutOf(query) });
        // The response has been written, whatever its status.
        return { status: 200 };
      },
    );
  }

  function description({ base, ids, channelOf }: Place): Route {
    return route(
      {
        method: 'get',
        path: base,
        operationId: ids.wsdl,
        summary: 'The WSDL, for SOAP 1.1 and 1.2',
        access: 'anyone',
        query: Input({ wsdl: Flag, WSDL: Flag }),
        responses: { 200: 'bytes' },
      },
      async ({ params, request, response }) => {
        const channel = channelOf(params);
        // Tools fetch a WSDL without credentials. They get one for any name, so that a stranger learns nothing.
        if (request.headers.authorization) {
          await authenticate(services, request);
          services.view.channelNamed(channel);
        }
        const address = `${request.protocol}://${request.host}${request.path.replace(/\/$/, '')}`;
        const assertions = protocols.map(({ policy }) => policy);
        response.type('text/xml').send(writeWsdl(channel, address, assertions));
        return { status: 200 };
      },
    );
  }

  return places.flatMap((place) => [posting(place, false), posting(place, true), description(place)]);
}

function isEnvelope({ headers }: Request): boolean {
  const [type = ''] = (headers['content-type'] ?? '').split(';');
  return envelopeTypes.includes(type.trim().toLowerCase());
}

/** The status is the one that SOAP's HTTP binding gives this, and the sender may well be unable to read a fault. */
function refuseMediaType(response: Response): void {
  const error = invalid('Content-Type', `must be one of ${envelopeTypes.join(', ')}`);
  visitOf(response).code = error.code;
  response.status(415).type(problemType).json(problemDocument(error, 415));
}
