/* The elements of WS-ReliableMessaging that both a source and a destination read or write. */
import { type EnvelopeHead, headersNamed } from '../../../../extensions/soap/envelope.js';
import { type Markup, xml } from '../../../../extensions/soap/markup.js';
import { envelopeNamespaces, isNamed, type SoapVersion } from '../../../../extensions/soap/names.js';
import { childOf, textOf, type XmlElement } from '../../../../extensions/soap/outline.js';
import { invalid } from '../../../../sdk/protocol/errors.js';
import { type Range, RangeSet } from '../../../../sdk/protocol/ranges.js';

/** Versions 1.1 and 1.2 share it. */
export const wsrm = 'http://docs.oasis-open.org/ws-rx/wsrm/200702';

const longestIdentifier = 1000;

export interface Place {
  identifier: string;
  number: number;
}

export interface Acknowledgement {
  identifier: string;
  ranges: Range[];
  /** The sequence takes no more messages. */
  isFinal: boolean;
}

export function actionOf(name: string): string {
  return `${wsrm}/${name}`;
}

/** An element that begins with a sequence's identifier, as nearly all do. */
export function about(name: string, identifier: string, ...more: (Markup | undefined | false)[]): Markup {
  return xml`<wsrm:${name} xmlns:wsrm="${wsrm}"><wsrm:Identifier>${identifier}</wsrm:Identifier>${more}</wsrm:${name}>`;
}

/** It declares `soap` itself, since a sender's blocks beside it may have that prefix for the other version. */
export function writePlace(version: SoapVersion, { identifier, number }: Place): Markup {
  return xml`<wsrm:Sequence xmlns:wsrm="${wsrm}" xmlns:soap="${envelopeNamespaces[version]}" soap:mustUnderstand="1">${[
    xml`<wsrm:Identifier>${identifier}</wsrm:Identifier>`,
    xml`<wsrm:MessageNumber>${number}</wsrm:MessageNumber>`,
  ]}</wsrm:Sequence>`;
}

export function writeAcknowledgement({ identifier, ranges, isFinal }: Acknowledgement): Markup {
  return about(
    'SequenceAcknowledgement',
    identifier,
    ...ranges.map(([lower, upper]) => xml`<wsrm:AcknowledgementRange Lower="${lower}" Upper="${upper}"/>`),
    ranges.length === 0 && xml`<wsrm:None/>`,
    isFinal && xml`<wsrm:Final/>`,
  );
}

export function readIdentifier(element: XmlElement): string {
  const identifier = textOf(element, wsrm, 'Identifier');
  if (!identifier || identifier.length > longestIdentifier)
    throw invalid(`wsrm:${element.name}`, `must have an Identifier of 1 to ${longestIdentifier} characters`);
  return identifier;
}

/** A number that is too large to be exact comes out as one that is not a safe integer. */
export function readNumber(field: string, text: string | undefined, least = 1): number {
  const number = /^\s*\+?\d+\s*$/.test(text ?? '') ? Number(text) : -1;
  if (number < least) throw invalid(`wsrm:${field}`, `must be a whole number from ${least} up`);
  return number;
}

export function readPlace(head: EnvelopeHead, least = 1): Place | undefined {
  const [block, another] = headersNamed(head, wsrm, 'Sequence');
  if (another) throw invalid('wsrm:Sequence', 'must be given once');
  if (!block) return undefined;
  const number = readNumber('MessageNumber', textOf(block, wsrm, 'MessageNumber'), least);
  return { identifier: readIdentifier(block), number };
}

/** One that only lists what is missing has no ranges. Some write the range from 0 to 0 for None. */
export function readAcknowledgements(head: EnvelopeHead): Acknowledgement[] {
  return headersNamed(head, wsrm, 'SequenceAcknowledgement').map((block) => ({
    identifier: readIdentifier(block),
    ranges: block.children
      .filter((child) => isNamed(child, wsrm, 'AcknowledgementRange'))
      .map(({ attributes: { Lower, Upper } }) => [
        readNumber('Lower', Lower, 0),
        readNumber('Upper', Upper, 0),
      ]),
    isFinal: childOf(block, wsrm, 'Final') !== undefined,
  }));
}

export function acknowledges({ identifier, ranges }: Acknowledgement, place: Place): boolean {
  return identifier === place.identifier && new RangeSet(ranges).has(place.number);
}
