import { type Envelope, headersNamed } from '../../../../extensions/soap/envelope.js';
import { type Markup, xml } from '../../../../extensions/soap/markup.js';
import { isNamed } from '../../../../extensions/soap/names.js';
import { textOf, type XmlElement } from '../../../../extensions/soap/outline.js';
import { invalid } from '../../../../sdk/protocol/errors.js';
import { ignore } from '../../../../sdk/protocol/waiting.js';
import type { DoorServices } from '../../services.js';
import type { Exchange, SoapAnswer, SoapProtocol } from '../exchange.js';
import { answerCreation } from './creation.js';
import { openDesks } from './desk.js';
import { SequenceFault, sequenceTerminated, unknownSequence } from './faults.js';
import { acknowledgementOnly, takeMessage } from './message.js';
import { forgetReplies } from './replies.js';
import {
  acknowledgementOf,
  endSequence,
  findOffering,
  isOver,
  type Party,
  visitSequence,
} from './sequence.js';
import {
  about,
  type Acknowledgement,
  actionOf,
  readAcknowledgements,
  readIdentifier,
  readNumber,
  readPlace,
  writeAcknowledgement,
  wsrm,
} from './vocabulary.js';

const earlierVersion = 'http://schemas.xmlsoap.org/ws/2005/02/rm';
const understood = ['Sequence', 'AckRequested', 'SequenceAcknowledgement', 'SequenceFault'];
/** Each costs a query. */
const mostBlocks = 16;

const policy = xml`<wsrmp:RMAssertion xmlns:wsrmp="http://docs.oasis-open.org/ws-rx/wsrmp/200702" wsp:Optional="true">${[
  xml`<wsp:Policy><wsrmp:DeliveryAssurance>`,
  xml`<wsp:Policy><wsrmp:ExactlyOnce/><wsrmp:InOrder/></wsp:Policy>`,
  xml`</wsrmp:DeliveryAssurance></wsp:Policy>`,
]}</wsrmp:RMAssertion>`;

/** The gateway as the destination of WS-ReliableMessaging sequences. */
export function reliableMessaging(services: DoorServices): SoapProtocol {
  const { database, view } = services;
  const deskOf = openDesks(services);

  async function answer(exchange: Exchange): Promise<SoapAnswer> {
    const { caller, channel, envelope } = exchange;
    const party = {
      memberId: caller.id,
      actingMemberId: caller.actingMember?.id ?? null,
      channelId: view.channelNamed(channel).id,
    };
    const place = readPlace(envelope);
    const { element } = envelope.body;
    const request = !place && element?.namespace === wsrm ? element : undefined;
    await heedHeaders(exchange, party, place?.identifier ?? textOf(request, wsrm, 'Identifier'));
    if (place) return takeMessage(services, deskOf(party, place.identifier), exchange, place);
    if (request?.name === 'CreateSequence') return answerCreation(services, party, exchange, request);
    if (request) return answerEnding(exchange, party, request);
    // An ordinary message may carry acknowledgements, and ask for them.
    return isBare(envelope) ? acknowledgementOnly : exchange.submit();
  }

  /** The sequence that the envelope is about is acknowledged in any case, once it has had its effect. */
  async function heedHeaders(
    { envelope, answerHeaders }: Exchange,
    party: Party,
    ownId?: string,
  ): Promise<void> {
    if (envelope.headers.filter(({ namespace }) => namespace === wsrm).length > mostBlocks)
      throw invalid('Header', `may have ${mostBlocks} blocks of WS-ReliableMessaging`, 'too_large');
    // A header that only rides on a message must not keep that message from being taken.
    const isRiding = ownId !== undefined || !isBare(envelope);
    const raise = (error: unknown): void => {
      if (!(isRiding && error instanceof SequenceFault)) throw error;
    };
    for (const acknowledgement of readAcknowledgements(envelope))
      await heedAcknowledgement(party, acknowledgement).catch(raise);
    for (const id of new Set(headersNamed(envelope, wsrm, 'AckRequested').map(readIdentifier))) {
      if (id !== ownId) await acknowledge(party, id, answerHeaders).catch(raise);
    }
  }

  async function heedAcknowledgement(party: Party, acknowledgement: Acknowledgement): Promise<void> {
    const sequence = await findOffering(database, party, acknowledgement.identifier);
    if (!sequence) throw unknownSequence(acknowledgement.identifier);
    await forgetReplies(database, sequence, acknowledgement);
  }

  async function acknowledge(party: Party, id: string, answerHeaders: Markup[]): Promise<void> {
    const sequence = await visitSequence(database, party, id);
    answerHeaders.push(writeAcknowledgement(acknowledgementOf(sequence)));
    if (isOver(sequence)) throw sequenceTerminated(id);
  }

  async function answerEnding(exchange: Exchange, party: Party, request: XmlElement): Promise<SoapAnswer> {
    if (request.name !== 'CloseSequence' && request.name !== 'TerminateSequence')
      throw invalid(`wsrm:${request.name}`, 'is not a request that a destination answers');
    const id = readIdentifier(request);
    const last = textOf(request, wsrm, 'LastMsgNumber');
    const state = request.name === 'CloseSequence' ? 'closed' : 'terminated';
    const lastNumber =
      last === undefined ? 0 : Math.min(readNumber('LastMsgNumber', last, 0), Number.MAX_SAFE_INTEGER);
    const sequence = await endSequence(services, party, { id, state, lastNumber });
    exchange.answerHeaders.push(writeAcknowledgement(acknowledgementOf(sequence)));
    if (sequence.state !== state) throw sequenceTerminated(id);
    // So that a sequence which the source starts next does not overtake this one.
    await deskOf(party, id).forward(sequence).catch(ignore);
    const name = `${request.name}Response`;
    return { action: actionOf(name), body: about(name, id) };
  }

  return {
    policy,
    understands: ({ namespace, name }) => namespace === wsrm && understood.includes(name),
    handle(exchange) {
      const { headers, body, version } = exchange.envelope;
      if (isNamed(body.element, earlierVersion, 'CreateSequence'))
        throw invalid(
          'CreateSequence',
          `is of WS-ReliableMessaging 1.0; use 1.1 or 1.2, whose namespace is ${wsrm}`,
        );
      const isOurs = headers.some(({ namespace, isForUs }) => namespace === wsrm && isForUs);
      if (!isOurs && body.element?.namespace !== wsrm) return undefined;
      return answer(exchange).catch((error: unknown) => {
        throw error instanceof SequenceFault ? error.in(version) : error;
      });
    },
  };
}

function isBare({ body, operation }: Envelope): boolean {
  return body.xml === '' && !operation;
}
