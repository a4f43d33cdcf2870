import { type EnvelopeHead, headersNamed } from './envelope.js';
import { SoapFault } from './fault.js';
import { type Markup, xml } from './markup.js';
import { isNamed, type QName } from './names.js';
import { childOf, textOf, type XmlElement } from './outline.js';

const standard = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss';
const wsse = `${standard}-wssecurity-secext-1.0.xsd`;
const wsu = `${standard}-wssecurity-utility-1.0.xsd`;

/** How far a sender's clock may be behind, and how long our own timestamps last. */
const leewayMs = 5 * 60_000;

/** Under any of the namespaces that WS-Security has had, since each may hold a password. */
export function isSecurity({ name, namespace }: QName): boolean {
  return name === 'Security' && namespace.includes('secext');
}

export function readUsernameToken(head: EnvelopeHead): { name: string; password: string } | undefined {
  const token = securityChild(head, wsse, 'UsernameToken');
  if (!token) return undefined;
  const password = childOf(token, wsse, 'Password');
  if (!password || !(password.attributes.Type ?? 'PasswordText').endsWith('PasswordText')) {
    const reason =
      'A UsernameToken needs a PasswordText: passwords are kept only as hashes, so no digest can be checked';
    throw securityFault('UnsupportedSecurityToken', reason);
  }
  return { name: textOf(token, wsse, 'Username') ?? '', password: password.text };
}

export function writeUsernameToken(name: string, password: string): Markup {
  const type = `${standard}-username-token-profile-1.0#PasswordText`;
  const token = xml`<Username>${name}</Username><Password Type="${type}">${password}</Password>`;
  return xml`<Security xmlns="${wsse}"><UsernameToken>${token}</UsernameToken></Security>`;
}

export function isSecurityFault(fault: SoapFault | undefined): boolean {
  return fault?.terms.subcodes?.some(({ namespace }) => namespace === wsse) ?? false;
}

/** Refuses what has expired, and what must be understood but is not. Returns the blocks for the answer. */
export function checkSecurity(head: EnvelopeHead): Markup[] {
  const other = headersNamed(head, wsse, 'Security')
    .flatMap(({ mustUnderstand, children }) => (mustUnderstand ? children : []))
    .find((child) => !isNamed(child, wsse, 'UsernameToken') && !isNamed(child, wsu, 'Timestamp'));
  if (other) {
    const reason = `Of WS-Security, only UsernameToken and Timestamp are supported, not ${other.name}`;
    throw securityFault('UnsupportedSecurityToken', reason);
  }
  const timestamp = securityChild(head, wsu, 'Timestamp');
  if (!timestamp) return [];
  const now = Date.now();
  if (Date.parse(textOf(timestamp, wsu, 'Expires') ?? '') < now - leewayMs)
    throw securityFault('MessageExpired', 'The Timestamp has expired');
  // A client that sends a timestamp may insist on one in return.
  const created = xml`<Created>${new Date(now).toISOString()}</Created>`;
  const expires = xml`<Expires>${new Date(now + leewayMs).toISOString()}</Expires>`;
  return [
    xml`<Security xmlns="${wsse}"><Timestamp xmlns="${wsu}">${created}${expires}</Timestamp></Security>`,
  ];
}

export function isUnderstoodSecurity(block: QName): boolean {
  return isNamed(block, wsse, 'Security');
}

export function securityFault(name: string, reason: string): SoapFault {
  return new SoapFault('Sender', reason, { subcodes: [{ namespace: wsse, name }] });
}

function securityChild(head: EnvelopeHead, namespace: string, name: string): XmlElement | undefined {
  return headersNamed(head, wsse, 'Security')
    .map((block) => childOf(block, namespace, name))
    .find(Boolean);
}
