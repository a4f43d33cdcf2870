import { addressingNamespace, anonymousAddress } from '../../../../extensions/soap/addressing.js';
import { xml } from '../../../../extensions/soap/markup.js';
import { childOf, textOf, type XmlElement } from '../../../../extensions/soap/outline.js';
import type { Core } from '../../../core.js';
import type { Exchange, SoapAnswer } from '../exchange.js';
import { SequenceFault } from './faults.js';
import { createSequence, type Party } from './sequence.js';
import { about, actionOf, readIdentifier, wsrm } from './vocabulary.js';

/** An xs:duration that is not negative, and that PostgreSQL can add to today. */
const duration =
  /^P(?=.)(\d{1,4}Y)?(\d{1,4}M)?(\d{1,7}D)?(T(?=.)(\d{1,8}H)?(\d{1,9}M)?(\d{1,10}(\.\d{1,12})?S)?)?$/;

export async function answerCreation(
  core: Core,
  party: Party,
  exchange: Exchange,
  request: XmlElement,
): Promise<SoapAnswer> {
  if (!isAnonymous(childOf(request, wsrm, 'AcksTo'))) {
    const reason = `AcksTo must be ${anonymousAddress}: acknowledgements come on the answers to your requests`;
    throw new SequenceFault('CreateSequenceRefused', reason);
  }
  const expires = textOf(request, wsrm, 'Expires');
  if (expires !== undefined && !duration.test(expires))
    throw new SequenceFault(
      'CreateSequenceRefused',
      'Expires must be a duration such as PT10M, or PT0S for none',
    );
  const lifetime = /[1-9]/.test(expires ?? '') ? expires : undefined;
  const offer = childOf(request, wsrm, 'Offer');
  const offeredId =
    offer && isAnonymous(childOf(offer, wsrm, 'Endpoint')) ? readIdentifier(offer) : undefined;

  const id = await createSequence(core, party, { offeredId, lifetime });
  const address = xml`<wsa:Address xmlns:wsa="${addressingNamespace}">${exchange.addressing?.to ?? anonymousAddress}</wsa:Address>`;
  const body = about(
    'CreateSequenceResponse',
    id,
    lifetime !== undefined && xml`<wsrm:Expires>${lifetime}</wsrm:Expires>`,
    xml`<wsrm:IncompleteSequenceBehavior>NoDiscard</wsrm:IncompleteSequenceBehavior>`,
    offeredId !== undefined && xml`<wsrm:Accept><wsrm:AcksTo>${address}</wsrm:AcksTo></wsrm:Accept>`,
  );
  return { action: actionOf('CreateSequenceResponse'), body };
}

function isAnonymous(reference: XmlElement | undefined): boolean {
  return textOf(reference, addressingNamespace, 'Address') === anonymousAddress;
}
