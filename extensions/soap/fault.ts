import { errorCodes, type QuaysideError } from '../../sdk/protocol/errors.js';
import { type Markup, xml } from './markup.js';
import { envelopeNamespaces, isSoap, ownNamespace, type QName, type SoapVersion } from './names.js';
import { childOf, textOf, type XmlElement } from './outline.js';

/** As SOAP 1.2 names them. */
export type FaultCode = 'Sender' | 'Receiver' | 'MustUnderstand' | 'VersionMismatch';

export interface FaultTerms {
  /** The most general first. In SOAP 1.1 that one is the faultcode, as the WS-* specifications have it. */
  subcodes?: QName[];
  detail?: Markup;
  /** SOAP 1.1 keeps `detail` for faults of the Body. There, this block goes in the Header instead. */
  detailHeader?: Markup;
  headers?: Markup[];
  /** Its WS-Addressing action, if it has a particular one. */
  action?: string;
  /** The error that it stands for. */
  error?: QuaysideError;
}

export class SoapFault extends Error {
  override readonly name = 'SoapFault';

  constructor(
    readonly code: FaultCode,
    reason: string,
    readonly terms: FaultTerms = {},
  ) {
    super(reason);
  }
}

const codesOf11: Partial<Record<FaultCode, string>> = { Sender: 'Client', Receiver: 'Server' };

/** The table of error codes decides: it is the sender's fault if the same envelope would always be refused. */
export function faultOf(error: QuaysideError): SoapFault {
  const { errors = [], id, rejectedBy, recipient, retryAfterMs } = error.details;
  const facts = Object.entries({
    Code: error.code,
    Retryable: String(error.retryable),
    RetryAfterMs: retryAfterMs && Math.ceil(retryAfterMs),
    Id: id,
    RejectedBy: rejectedBy,
    Recipient: recipient,
  }).map(([name, value]) => value !== undefined && xml`<${name}>${value}</${name}>`);
  const findings = errors.map(
    ({ field, message }) =>
      xml`<Error>${field !== undefined && xml`<Field>${field}</Field>`}<Message>${message}</Message></Error>`,
  );
  const isSenders = errorCodes[error.code].status < 500 && !error.retryable;
  return new SoapFault(isSenders ? 'Sender' : 'Receiver', error.message, {
    subcodes: [{ namespace: ownNamespace, name: error.code }],
    detail: xml`<Problem xmlns="${ownNamespace}">${facts}${findings}</Problem>`,
    error,
  });
}

/** The Fault element, for the Body. */
export function writeFault(version: SoapVersion, { code, message, terms }: SoapFault): Markup {
  const { subcodes = [], detail, detailHeader } = terms;
  if (version === '1.1') {
    const [subcode] = subcodes;
    const faultcode =
      subcode && subcode.namespace !== ownNamespace
        ? xml`<faultcode xmlns:code="${subcode.namespace}">code:${subcode.name}</faultcode>`
        : xml`<faultcode>soap:${codesOf11[code] ?? code}</faultcode>`;
    return xml`<soap:Fault>${faultcode}<faultstring>${message}</faultstring>${detail && !detailHeader && xml`<detail>${detail}</detail>`}</soap:Fault>`;
  }
  const nested = subcodes.reduceRight(
    (inner, { namespace, name }) =>
      xml`<soap:Subcode><soap:Value xmlns:code="${namespace}">code:${name}</soap:Value>${inner}</soap:Subcode>`,
    xml``,
  );
  return xml`<soap:Fault>${[
    xml`<soap:Code><soap:Value>soap:${code}</soap:Value>${nested}</soap:Code>`,
    xml`<soap:Reason><soap:Text xml:lang="en">${message}</soap:Text></soap:Reason>`,
    detail && xml`<soap:Detail>${detail}</soap:Detail>`,
  ]}</soap:Fault>`;
}

/** As each version's HTTP binding has it. */
export function statusOfFault(version: SoapVersion, { code }: SoapFault): 400 | 500 {
  return version === '1.2' && code === 'Sender' ? 400 : 500;
}

/** Reads a Body's sole element, if that is a Fault of either version. Its detail is left where it is. */
export function readFault(fault: XmlElement | undefined): SoapFault | undefined {
  if (!fault || !isSoap(fault, 'Fault')) return undefined;
  const soap = fault.namespace;
  const isOld = soap === envelopeNamespaces['1.1'];
  const codes = isOld ? [nameIn([fault, childOf(fault, '', 'faultcode')])] : nestedCodes(fault);
  const reason = isOld
    ? textOf(fault, '', 'faultstring')
    : textOf(childOf(fault, soap, 'Reason'), soap, 'Text');
  const general = codes.find(({ namespace }) => namespace === soap)?.name.split('.')[0] ?? 'Sender';
  const known = ['Sender', 'MustUnderstand', 'VersionMismatch'] as const;
  const code = known.find((name) => name === general || codesOf11[name] === general) ?? 'Receiver';
  const subcodes = codes.filter(({ namespace }) => namespace !== soap && namespace !== '');
  return new SoapFault(code, reason ?? '', { subcodes });
}

function nestedCodes(fault: XmlElement): QName[] {
  const soap = fault.namespace;
  const path = [fault];
  const codes: QName[] = [];
  for (let code = childOf(fault, soap, 'Code'); code; code = childOf(code, soap, 'Subcode')) {
    path.push(code);
    codes.push(nameIn([...path, childOf(code, soap, 'Value')]));
  }
  return codes;
}

/** The qualified name that is the text of the path's last element. */
function nameIn(path: (XmlElement | undefined)[]): QName {
  const [name = '', prefix = ''] = (path.at(-1)?.text.trim() ?? '').split(':', 2).reverse();
  const declaring = path.findLast((element) => element && Object.hasOwn(element.namespaces, prefix));
  return { namespace: declaring?.namespaces[prefix] ?? '', name };
}
