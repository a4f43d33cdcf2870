import { flattenedDecrypt, GeneralEncrypt } from 'jose';
import type { GivenKey } from './keyring.js';
import type { RecipientKey } from './protocol/api/keys.js';
import { contentEncryption, type EncryptedBody } from './protocol/encrypted.js';
import { invalid } from './protocol/errors.js';
import { type AttachmentReference, checkContentType, checkField } from './protocol/header.js';
import { algorithmsOf } from './protocol/keys.js';
import { limits } from './protocol/limits.js';

/** An attachment as it was before it was encrypted, and its key in base64url. */
export type SecretAttachment = Omit<AttachmentReference, 'id'> & { key: string };

/** What is encrypted: one line of JSON with all but the body, and then the body's bytes. */
export interface Plaintext {
  /** So that nobody can pass off another's ciphertext as its own. */
  sender: string;
  contentType: string;
  attachments: SecretAttachment[];
  body: Buffer;
}

export async function encryptBody(
  { body, ...manifest }: Plaintext,
  recipients: RecipientKey[],
  group: string,
): Promise<Buffer> {
  const jwe = new GeneralEncrypt(Buffer.concat([Buffer.from(`${JSON.stringify(manifest)}\n`), body]));
  jwe.setProtectedHeader({ enc: contentEncryption, group });
  for (const { id, jwk } of recipients)
    jwe.addRecipient(jwk).setUnprotectedHeader({ alg: algorithmsOf(jwk, 'encryption')[0], kid: id });
  const encrypted = Buffer.from(JSON.stringify(await jwe.encrypt()));
  if (encrypted.length <= limits.bodyBytes) return encrypted;
  const rule = `must not be larger than ${limits.bodyBytes} bytes once encrypted, which adds a third; send it as an attachment`;
  throw invalid('body', rule, 'too_large');
}

/** The manifest is checked like a header, since no gateway has seen it. */
export async function decryptBody(
  { jwe, keyIds }: EncryptedBody,
  { id, jwk, key }: GivenKey,
): Promise<Plaintext> {
  const { recipients, ...shared } = jwe;
  const { plaintext } = await flattenedDecrypt({ ...shared, ...recipients[keyIds.indexOf(id)] }, key, {
    keyManagementAlgorithms: algorithmsOf(jwk, 'encryption'),
    maxDecompressedLength: 0,
  });
  const bytes = Buffer.from(plaintext.buffer, plaintext.byteOffset, plaintext.length);
  const lineEnd = bytes.indexOf('\n');
  const { sender, contentType, attachments = [] } = parseManifest(bytes.subarray(0, Math.max(0, lineEnd)));
  return {
    sender: String(sender),
    contentType: checkContentType('contentType', contentType),
    attachments: attachments.map(({ name, contentType, size, sha256, key }) => ({
      name: checkField("an attachment's name", name),
      contentType: checkContentType("an attachment's contentType", contentType),
      size,
      sha256: checkField("an attachment's sha256", sha256),
      key: checkField("an attachment's key", key),
    })),
    body: bytes.subarray(lineEnd + 1),
  };
}

/** The parser's own error would quote plaintext, and the reason for a failure goes to the gateway. */
function parseManifest(line: Buffer): Partial<Plaintext> {
  try {
    return { ...(JSON.parse(line.toString()) as Partial<Plaintext>) };
  } catch {
    throw new Error('its plaintext does not begin with a line of JSON');
  }
}
