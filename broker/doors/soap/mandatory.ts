import { isAddressing } from '../../../extensions/soap/addressing.js';
import type { EnvelopeHead, HeaderBlock } from '../../../extensions/soap/envelope.js';
import { SoapFault } from '../../../extensions/soap/fault.js';
import { type Markup, xml } from '../../../extensions/soap/markup.js';
import { envelopeNamespaces } from '../../../extensions/soap/names.js';
import { isUnderstoodSecurity } from '../../../extensions/soap/security.js';

/** The blocks that are not of WS-Addressing, of WS-Security, or of a protocol that `understands` speaks for. */
export function foreignBlocks(
  { headers }: EnvelopeHead,
  understands: (block: HeaderBlock) => boolean,
): HeaderBlock[] {
  return headers.filter(
    (block) => !isAddressing(block) && !isUnderstoodSecurity(block) && !understands(block),
  );
}

/** A mandatory block may change what the Body means, in a response as in a request. */
export function refuseMandatory(foreign: HeaderBlock[]): void {
  const mandatory = foreign.filter(({ isForUs, mustUnderstand }) => isForUs && mustUnderstand).slice(0, 10);
  if (mandatory.length === 0) return;
  const names = mandatory.map(({ namespace, name }) => `{${namespace}}${name}`).join(', ');
  throw new SoapFault('MustUnderstand', `These mandatory headers are not understood: ${names}`, {
    headers: mandatory.map(notUnderstood),
  });
}

function notUnderstood({ namespace, name }: HeaderBlock): Markup {
  const qname = namespace ? xml`qname="block:${name}" xmlns:block="${namespace}"` : xml`qname="${name}"`;
  return xml`<v12:NotUnderstood xmlns:v12="${envelopeNamespaces['1.2']}" ${qname}/>`;
}
