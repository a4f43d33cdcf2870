import { buffer } from 'node:stream/consumers';
import {
  addressingNamespace,
  anonymousAddress,
  writeAddressing,
} from '../../../../extensions/soap/addressing.js';
import { contentTypeOf, writeEnvelope } from '../../../../extensions/soap/envelope.js';
import { mediaTypes } from '../../../../extensions/soap/names.js';
import { writeUsernameToken } from '../../../../extensions/soap/security.js';
import type { Payload } from '../../webhooks/exchange.js';
import type { Connection } from '../../webhooks/formats.js';
import { writeMtom } from '../mtom.js';
import type { Letter } from './letter.js';

/** A letter as HTTP carries it: an envelope or, if it has attachments, an MTOM package. */
export async function writeRequest(
  { services, endpoint: { url, login } }: Connection,
  letter: Letter,
): Promise<Payload> {
  const { version, parts = [] } = letter;
  // An action is a URI, and a message's type may be any text.
  const action = letter.action.replace(/[^\x21-\x7e]|["\\]/gu, encodeURIComponent);
  const addressing = {
    namespace: addressingNamespace,
    action,
    messageId: `urn:quayside:${letter.id}`,
    to: url,
    replyTo: anonymousAddress,
  };
  const blocks = [
    ...(letter.hasAddressing ? writeAddressing(addressing) : []),
    ...(login?.scheme === 'username-token' ? [writeUsernameToken(login.username, login.password)] : []),
    ...letter.headers,
  ];
  const envelope = writeEnvelope(version, blocks, letter.body, letter.headerNamespaces);
  const parameter = version === '1.2' && action ? `; action="${action}"` : '';
  const mtom =
    parts.length > 0
      ? writeMtom(services.attachments, mediaTypes[version] + parameter, envelope, parts)
      : undefined;
  const own: Payload['headers'] = {
    // XOP has the action in the envelope's type, but some services look for it in the package's.
    'content-type': (mtom?.contentType ?? contentTypeOf(version)) + parameter,
    ...(version === '1.1' && { soapaction: `"${action}"` }),
  };
  return {
    headers: { ...letter.httpHeaders, ...own },
    body: mtom ? await buffer(mtom.chunks) : envelope,
    envelope: letter.envelope,
  };
}
