/* What a request's WS-Addressing headers demand of the door. */
import type { IncomingMessage } from 'node:http';
import {
  type Addressing,
  addressingFault,
  addressingNamespace,
} from '../../../extensions/soap/addressing.js';
import type { Envelope } from '../../../extensions/soap/envelope.js';
import { actionIn } from '../../../sdk/protocol/soap.js';
import type { Expectation } from './exchange.js';

const noAddress = `${addressingNamespace}/none`;

/** An operation of the WSDL counts before the address that it is sent to. */
export function expectationOf(
  { operation }: Envelope,
  addressing: Addressing | undefined,
  isAtRequestAddress: boolean,
): Expectation {
  const replyTo = addressing?.replyTo;
  if (replyTo === noAddress || !(operation || isAtRequestAddress)) return 'nothing';
  if (replyTo !== undefined)
    throw addressingFault(
      'OnlyAnonymousAddressSupported',
      'ReplyTo',
      'must be the anonymous address, or none',
    );
  return operation === 'Send' ? 'receipt' : 'reply';
}

/** Or a proxy that goes by the HTTP header would pass one action for another. The 2004 version has no such fault. */
export function checkAction(
  request: IncomingMessage,
  { version }: Envelope,
  addressing: Addressing | undefined,
): void {
  if (addressing?.namespace !== addressingNamespace || !addressing.action) return;
  const soapAction = version === '1.1' ? request.headersDistinct.soapaction?.[0] : undefined;
  const inHttp = actionIn(request.headers['content-type'] ?? '', soapAction);
  if (inHttp !== undefined && inHttp !== addressing.action)
    throw addressingFault('ActionMismatch', 'Action', 'must be the same as the action in the HTTP headers');
}
