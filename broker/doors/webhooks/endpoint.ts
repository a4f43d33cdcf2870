import { readAuthorities, type TlsIdentity } from '../../../platform/pem.js';
import type { Outbound } from '../../../platform/outbound/client.js';
import type { Login, SecretRotation, Webhook, WebhookSettings } from '../../../sdk/protocol/api/webhooks.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import { describeCertificates, readIdentity } from './certificates.js';
import { checkSecret, isInUse, type SigningSecret } from './signature.js';

const defaults = { format: 'raw', timeoutSeconds: 30 } as const;
const defaultOverlapSeconds = 86_400;
/** So that a rotation which is repeated, because its answer was lost, does not end the secret that is in use. */
const mostSecrets = 4;

/** Where and how a webhook's requests go. It is stored sealed, as a whole. */
export interface Endpoint extends Pick<Webhook, 'url' | 'format' | 'timeoutSeconds' | 'maxBatch' | 'soap'> {
  /** Newest first. */
  secrets: SigningSecret[];
  bearerToken?: string;
  login?: Required<Login>;
  ca?: string;
  identity?: TlsIdentity;
}

/** What may be shown of an endpoint. */
export type Profile = Pick<
  Webhook,
  | 'url'
  | 'format'
  | 'timeoutSeconds'
  | 'maxBatch'
  | 'soap'
  | 'hasBearerToken'
  | 'login'
  | 'caCertificates'
  | 'clientCertificate'
>;

export function profileOf(endpoint: Endpoint): Profile {
  const { url, format, timeoutSeconds, maxBatch, soap, bearerToken, login, ca, identity } = endpoint;
  return {
    url,
    format,
    timeoutSeconds,
    maxBatch,
    soap,
    hasBearerToken: bearerToken !== undefined,
    login: login && { username: login.username, scheme: login.scheme },
    caCertificates: describeCertificates(ca),
    clientCertificate: describeCertificates(identity?.cert)[0] ?? null,
  };
}

/** An omitted setting stays as it is, and null removes one. */
export function configure(
  outbound: Outbound,
  before: Endpoint | undefined,
  given: WebhookSettings,
): Endpoint {
  const text = given.url ?? before?.url;
  if (text === undefined) throw invalid('url', 'is required');
  const url = given.url === undefined ? new URL(text) : outbound.checkUrl('url', text);
  if (before && new URL(before.url).origin !== url.origin) requireCredentialsAgain(before, given);
  if (given.clientKey !== undefined && given.clientCertificate === undefined) {
    throw invalid('clientCertificate', 'must be given with clientKey');
  }

  const format = given.format ?? before?.format ?? defaults.format;
  if (given.soap && format !== 'soap') throw invalid('soap', 'can be given only for the format soap');
  const isBatched = format === 'cloudevents-batch';
  if (given.maxBatch && !isBatched)
    throw invalid('maxBatch', 'can be given only for the format cloudevents-batch');

  const endpoint: Endpoint = {
    url: url.href,
    format,
    soap: format === 'soap' ? { ...before?.soap, ...given.soap } : undefined,
    timeoutSeconds: given.timeoutSeconds ?? before?.timeoutSeconds ?? defaults.timeoutSeconds,
    maxBatch: isBatched ? (given.maxBatch ?? before?.maxBatch) : undefined,
    secrets: secretsAfter(before?.secrets ?? [], given.secret),
    bearerToken: revise(before?.bearerToken, given.bearerToken, checkToken),
    login: revise(before?.login, given.login, (login) => ({ scheme: 'basic', ...login })),
    ca: revise(before?.ca, given.caCertificate, (pem) => readAuthorities('caCertificate', pem)),
    identity: revise(before?.identity, given.clientCertificate, (pem) => readIdentity(pem, given.clientKey)),
  };
  if (url.protocol === 'http:' && (endpoint.ca ?? endpoint.identity)) {
    throw invalid('url', 'must be an https:// URL while there is a caCertificate or a clientCertificate');
  }
  checkLogin(endpoint);
  return endpoint;
}

/** The header's value, if the endpoint has a token or a login for HTTP. */
export function authorizationOf({ bearerToken, login }: Endpoint): string | undefined {
  if (login?.scheme !== 'basic') return bearerToken && `Bearer ${bearerToken}`;
  return `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
}

export function rotate(
  before: Endpoint,
  { secret, overlapSeconds = defaultOverlapSeconds }: SecretRotation & { secret: string },
): Endpoint {
  const end = Date.now() + overlapSeconds * 1000;
  const earlier = before.secrets
    .map((old) => ({ ...old, until: Math.min(old.until ?? end, end) }))
    .filter((old) => isInUse(old) && old.secret !== secret);
  return { ...before, secrets: [{ secret: checkSecret(secret) }, ...earlier].slice(0, mostSecrets) };
}

/** Whoever can change the URL need not know the credentials, and must not learn or borrow them that way. */
function requireCredentialsAgain(before: Endpoint, given: WebhookSettings): void {
  const rule = 'must be given again, or as null, when the url gets another scheme, host or port';
  if (before.bearerToken && given.bearerToken === undefined) throw invalid('bearerToken', rule);
  if (before.login && given.login === undefined) throw invalid('login', rule);
  if (before.identity && given.clientCertificate === undefined) throw invalid('clientCertificate', rule);
}

/** Giving the present secret again leaves a rotation under way as it is. */
function secretsAfter(before: SigningSecret[], secret: string | undefined): SigningSecret[] {
  return secret === undefined || secret === before[0]?.secret ? before : [{ secret: checkSecret(secret) }];
}

function revise<Value, Given>(
  before: Value | undefined,
  given: Given | null | undefined,
  read: (given: Given) => Value,
): Value | undefined {
  if (given === undefined) return before;
  return given === null ? undefined : read(given);
}

function checkToken(text: string): string {
  const token = text.trim();
  if (!/^[\x21-\x7e]+$/.test(token)) {
    throw invalid('bearerToken', 'must be the token alone: ASCII, without spaces or the word Bearer');
  }
  return token;
}

function checkLogin({ login, bearerToken, format }: Endpoint): void {
  if (login?.scheme === 'username-token' && format !== 'soap')
    throw invalid('login.scheme', 'can be username-token only for the format soap');
  if (login?.scheme !== 'basic') return;
  if (bearerToken) throw invalid('login', 'cannot be sent as HTTP Basic while there is a bearerToken');
  if (login.username.includes(':')) throw invalid('login.username', 'must have no colon, for HTTP Basic');
}
