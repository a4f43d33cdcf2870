import { envelopeNamespaces } from '../../sdk/protocol/soap.js';

export type SoapVersion = '1.1' | '1.2';

export interface QName {
  namespace: string;
  name: string;
}

export { envelopeNamespaces };

export const mediaTypes = { '1.1': 'text/xml', '1.2': 'application/soap+xml' } as const;

export const ownNamespace = 'urn:quayside:soap';

export const xopNamespace = 'http://www.w3.org/2004/08/xop/include';

/** The WSDL's operations, each named as the element that wraps its message. */
export const operations = ['Send', 'Request'] as const;
export type Operation = (typeof operations)[number];

export function actionOf(element: `${Operation}${'' | 'Response'}`): string {
  return `${ownNamespace}:${element}`;
}

export function versionOf({ namespace }: QName): SoapVersion | undefined {
  return (['1.1', '1.2'] as const).find((version) => envelopeNamespaces[version] === namespace);
}

export function isNamed(element: QName | undefined, namespace: string, name: string): boolean {
  return element?.name === name && element.namespace === namespace;
}

/** Whether this is SOAP's own element, of either version. */
export function isSoap(element: QName | undefined, name: string): boolean {
  return element?.name === name && versionOf(element) !== undefined;
}
