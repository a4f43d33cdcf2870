import { SoapFault } from '../../../../extensions/soap/fault.js';
import { type Markup, xml } from '../../../../extensions/soap/markup.js';
import type { SoapVersion } from '../../../../extensions/soap/names.js';
import { actionOf, wsrm } from './vocabulary.js';

type FaultName =
  | 'CreateSequenceRefused'
  | 'InvalidAcknowledgement'
  | 'MessageNumberRollover'
  | 'SequenceClosed'
  | 'SequenceTerminated'
  | 'UnknownSequence';

/** One of the standard faults, before it is known which version of SOAP will carry it. */
export class SequenceFault extends Error {
  constructor(
    private readonly subcode: FaultName,
    reason: string,
    private readonly detail?: Markup,
  ) {
    super(reason);
  }

  /** SOAP 1.1 has no subcodes, and no detail for a fault about a header, so there they go in a header. */
  in(version: SoapVersion): SoapFault {
    const { subcode, message, detail } = this;
    const terms = { subcodes: [{ namespace: wsrm, name: subcode }], action: actionOf('fault') };
    if (version === '1.2' || subcode === 'CreateSequenceRefused')
      return new SoapFault('Sender', message, { ...terms, detail });
    const header = xml`<wsrm:SequenceFault xmlns:wsrm="${wsrm}">${[
      xml`<wsrm:FaultCode>wsrm:${subcode}</wsrm:FaultCode>`,
      detail && xml`<wsrm:Detail>${detail}</wsrm:Detail>`,
    ]}</wsrm:SequenceFault>`;
    return new SoapFault('Sender', message, { action: terms.action, headers: [header] });
  }
}

export function faultAbout(
  identifier: string,
  subcode: FaultName,
  reason: string,
  more?: Markup,
): SequenceFault {
  const detail = xml`<wsrm:Identifier xmlns:wsrm="${wsrm}">${identifier}</wsrm:Identifier>${more}`;
  return new SequenceFault(subcode, reason, detail);
}

/** Another member's sequence gets the same answer as one that never was. */
export function unknownSequence(identifier: string): SequenceFault {
  const reason = 'You have no such sequence at this address; it may have been removed after it ended';
  return faultAbout(identifier, 'UnknownSequence', reason);
}

export function sequenceTerminated(identifier: string): SequenceFault {
  const reason = 'The sequence was terminated, has expired, or is from before a restore of the database';
  return faultAbout(identifier, 'SequenceTerminated', reason);
}

export function numberRollover(identifier: string): SequenceFault {
  const most = Number.MAX_SAFE_INTEGER;
  const detail = xml`<wsrm:MaxMessageNumber xmlns:wsrm="${wsrm}">${most}</wsrm:MaxMessageNumber>`;
  return faultAbout(identifier, 'MessageNumberRollover', `Message numbers end at ${most}`, detail);
}
