import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { documentOf } from '../../../../extensions/soap/content.js';
import type { Envelope } from '../../../../extensions/soap/envelope.js';
import { readFault, SoapFault } from '../../../../extensions/soap/fault.js';
import { readEnvelope } from '../../../../extensions/soap/reading.js';
import { checkSecurity, isSecurityFault } from '../../../../extensions/soap/security.js';
import { headerOf, type OutboundAnswer } from '../../../../platform/outbound/client.js';
import { QuaysideError } from '../../../../sdk/protocol/errors.js';
import { withUploads } from '../../http/submitting.js';
import {
  concernsCredentials,
  errorReply,
  readAnswer,
  readAnswerTo,
  type Reply,
  type Verdict,
} from '../../webhooks/answer.js';
import { exchange, type Result } from '../../webhooks/exchange.js';
import type { Connection } from '../../webhooks/formats.js';
import { foreignBlocks, refuseMandatory } from '../mandatory.js';
import { type Package, readPackage, storeParts } from '../mtom.js';
import {
  type Acknowledgement,
  type Place,
  readAcknowledgements,
  readPlace,
  wsrm,
} from '../reliable/vocabulary.js';
import type { Letter } from './letter.js';
import { writeRequest } from './request.js';

interface Said {
  /** The service itself has answered, with an envelope or with a success that has no body. */
  isSoap: boolean;
  envelope?: Envelope;
  fault?: SoapFault;
  /** The response's own, in the sequence that was offered. */
  place?: Place;
  acknowledgements: Acknowledgement[];
}

export interface Response extends Said {
  /** What it means if no sequence has a say. */
  result: Result;
}

/** Makes one request. A response or a fault is the reply, if the letter is a request. */
export async function callService(connection: Connection, letter: Letter): Promise<Response> {
  const said: Said = { isSoap: false, acknowledgements: [] };
  const result = await exchange(
    connection,
    letter.id,
    await writeRequest(connection, letter),
    async (answer) => {
      const plain = letter.envelope ? readAnswerTo(letter.envelope, answer) : readAnswer(answer);
      const isSuccess = answer.status < 300;
      if (plain.outcome === 'unavailable' || plain.outcome === 'rejected' || concernsCredentials(answer))
        return plain;
      if (answer.body.length === 0) {
        said.isSoap = isSuccess;
        return plain;
      }
      try {
        return await judge(connection, letter, answer, said);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        // Such as the page that a wrong URL leads to.
        const unreadable = `The answer is not a SOAP envelope: ${error.message}`;
        return isSuccess ? { outcome: 'failed', error: unreadable } : plain;
      }
    },
  );
  return { ...said, result };
}

/** Whether the same bytes would be refused again. */
export function isRefusal(error: unknown): error is Error {
  return error instanceof SoapFault || (error instanceof QuaysideError && !error.retryable);
}

/** Fills in `said`, once the answer has been read whole. */
async function judge(
  connection: Connection,
  letter: Letter,
  answer: OutboundAnswer,
  said: Said,
): Promise<Verdict> {
  const { root, rest } = await readPackage(
    Readable.from(answer.body),
    headerOf(answer.headers, 'content-type'),
  );
  const envelope = await readEnvelope(
    connection.services.workshop,
    await buffer(root.stream),
    root.contentType,
  );
  const fault = readFault(envelope.body.element);
  if (!fault && answer.status >= 300) return readAnswer(answer);
  // Some give a fault the number of the response before it, which may be 0.
  const sequence = connection.endpoint.soap?.reliable && {
    place: readPlace(envelope, 0),
    acknowledgements: readAcknowledgements(envelope),
  };
  Object.assign(said, { isSoap: true, envelope, fault }, sequence);

  const error = fault && `The service answered with a ${fault.code} fault: ${fault.message}`;
  const isLeftToMember = answer.status === 202 && envelope.body.xml === '';
  if (!letter.envelope?.request || isLeftToMember || isSecurityFault(fault))
    return { outcome: fault ? 'failed' : 'acknowledged', error };
  const refusal = fault ? undefined : refusalOf(envelope);
  return {
    outcome: 'acknowledged',
    error,
    reply: refusal ?? (await replyOf(connection, envelope, rest, fault !== undefined)),
  };
}

/** The service has done its work, so a response that cannot be used is an error for the requester, and no new attempt. */
function refusalOf(response: Envelope): Reply | undefined {
  try {
    refuseMandatory(foreignBlocks(response, ({ namespace }) => namespace === wsrm));
    checkSecurity(response);
    return undefined;
  } catch (error) {
    if (!(error instanceof SoapFault)) throw error;
    return errorReply(`The service has responded, but its response cannot be used. ${error.message}`);
  }
}

async function replyOf(
  { services, lease }: Connection,
  envelope: Envelope,
  parts: Package['rest'],
  isError: boolean,
): Promise<Reply> {
  const { attachments, view } = services;
  const member = view.member(view.reader(lease.key)?.memberId ?? 0);
  try {
    const stored = await withUploads(attachments, member, (store) => storeParts(parts, store));
    const attached =
      stored.attachments.length > 0
        ? { attachments: stored.attachments, headers: stored.headers }
        : undefined;
    const body = Buffer.from(documentOf(envelope.version, envelope.body));
    return { contentType: 'application/xml', body, isError, attached };
  } catch (error) {
    if (!(error instanceof QuaysideError)) throw error;
    return errorReply(`The response's attachments could not be stored: ${error.message}`);
  }
}
