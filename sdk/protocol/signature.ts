import { hash } from 'node:crypto';
import { compactVerify, decodeProtectedHeader } from 'jose';
import type { MemberKey } from './api/keys.js';
import type { Description } from './api/messages.js';
import { messageOf } from './errors.js';
import type { Header } from './header.js';
import { algorithmsOf } from './keys.js';

/** The `typ` of the JWS, so that nothing else that a member signs can pass for a message. */
export const signatureType = 'quayside-message';

/** The payload of a signature. `body`, `headers` and `attachments` are SHA-256 digests in hex. */
export interface Signed extends Pick<Header, 'contentType' | 'type' | 'correlationId' | 'orderingKey'> {
  sender: string;
  channel: string;
  body: string;
  headers?: string;
  attachments?: string;
  /** The channel that a request names for its replies. */
  replyTo?: string;
  inReplyTo?: string;
  isError?: true;
  isInterim?: true;
  priority?: number;
  deliverAt?: string;
  expiresInSeconds?: number;
}

/** `transformed`: the signature is right, for the body with the digest `sha256`, but extensions then changed the message. */
export type Verification =
  | { status: 'verified'; signer: string; key: string; sha256: string; signed: Signed }
  | { status: 'transformed'; signer: string; key: string; sha256: string; signed: Signed; by: string[] }
  | { status: 'invalid'; reason: string };

/** What the extension `signing` leaves in a message's marks. */
export interface SigningMark {
  key: string;
  sha256: string;
}

export type SignedMessage = Description & { body: Uint8Array };

type Labels = Pick<
  Header | Description,
  'contentType' | 'type' | 'correlationId' | 'orderingKey' | 'headers' | 'request' | 'reply'
> & {
  attachments?: { name: string; contentType: string; sha256: string }[];
};

/** All of the payload but the instructions for the gateway, which copies and redeliveries do not keep. */
export function signedPartOf(sender: string, channel: string, labels: Labels, body: Uint8Array): Signed {
  const headers = Object.entries(labels.headers ?? {}).sort(([a], [b]) =>
    Buffer.compare(Buffer.from(a), Buffer.from(b)),
  );
  const attachments = labels.attachments?.map(({ name, contentType, sha256 }) => [name, contentType, sha256]);
  return {
    sender,
    channel,
    body: hash('sha256', body),
    contentType: labels.contentType,
    type: labels.type ?? undefined,
    correlationId: labels.correlationId ?? undefined,
    orderingKey: labels.orderingKey ?? undefined,
    headers: digestOf(headers),
    attachments: digestOf(attachments ?? []),
    replyTo: labels.request?.replyTo,
    inReplyTo: labels.reply?.to,
    isError: labels.reply?.isError || undefined,
    isInterim: labels.reply?.isInterim || undefined,
  };
}

/** An alliance has no keys of its own: the member that acts for it signs. */
export function signerOf({ sender, marks }: Description): string {
  return marks?.actingMember ?? sender;
}

export function keyIdOf(signature: string): string | undefined {
  try {
    const { kid } = decodeProtectedHeader(signature);
    return typeof kid === 'string' && /^[\w-]{43}$/.test(kid) ? kid : undefined;
  } catch {
    return undefined;
  }
}

/** `key` is the signer's with the signature's `kid`, if it has one. A retired key counts for `graceMs` longer. */
export async function verify(
  message: SignedMessage,
  key: MemberKey | undefined,
  graceMs = 0,
): Promise<Verification> {
  const signer = signerOf(message);
  try {
    if (key?.use !== 'signing') throw new Error(`its kid is not the id of a signing key of ${signer}`);
    checkStanding(key, message, graceMs);
    const signed = await payloadOf(message.signature ?? '', key);
    checkContent(signed, message);
    const found = { signer, key: key.id, sha256: signed.body, signed };
    const by = message.marks?.transformed?.by;
    return by ? { status: 'transformed', ...found, by } : { status: 'verified', ...found };
  } catch (error) {
    return { status: 'invalid', reason: `The signature is not valid: ${messageOf(error)}` };
  }
}

function checkStanding({ id, status, endedAt }: MemberKey, message: Description, graceMs: number): void {
  if (status === 'revoked') throw new Error(`the key ${id} has been revoked`);
  const wasAdmitted = (message.marks?.signing as SigningMark | undefined)?.key === id;
  if (endedAt !== null && !wasAdmitted && Date.parse(message.sentAt) >= Date.parse(endedAt) + graceMs)
    throw new Error(`the key ${id} was retired before the message was sent`);
}

async function payloadOf(signature: string, { jwk }: MemberKey): Promise<Signed> {
  const algorithms = algorithmsOf(jwk, 'signing');
  const { payload, protectedHeader } = await compactVerify(signature, jwk, { algorithms });
  if (protectedHeader.typ !== signatureType) throw new Error(`its typ must be ${signatureType}`);
  return { ...(JSON.parse(Buffer.from(payload).toString()) as Signed) };
}

function checkContent(signed: Signed, message: SignedMessage): void {
  const { via, transformed } = message.marks ?? {};
  const expected = signedPartOf(message.sender, via?.origin ?? message.channel, message, message.body);
  if (transformed) {
    const { sha256, contentType } = transformed;
    Object.assign(expected, { body: sha256, contentType, type: signed.type, headers: signed.headers });
  }
  for (const [field, value] of Object.entries(expected)) {
    if ((signed[field as keyof Signed] ?? null) !== (value ?? null))
      throw new Error(`for this message, "${field}" in its payload must be ${JSON.stringify(value ?? null)}`);
  }
}

/** No text in a header has a NUL, so this cannot be read in two ways. */
function digestOf(rows: string[][]): string | undefined {
  return rows.length === 0 ? undefined : hash('sha256', `${rows.flat().join('\0')}\0`);
}
