import { decodeProtectedHeader, type GeneralJWE } from 'jose';

/** The content types under which an encrypted body and an encrypted attachment travel. */
export const encryptedBodyType = 'application/vnd.quayside.encrypted+json';
export const encryptedAttachmentType = 'application/vnd.quayside.encrypted';

export const contentEncryption = 'A256GCM';
export const mostRecipients = 1000;

export interface EncryptedBody {
  jwe: GeneralJWE;
  /** The `kid` of each recipient, in their order. */
  keyIds: string[];
  /** Messages of one sender that have the same group are refused from the first that is for the wrong readers. */
  group: string | undefined;
}

type Fields = Partial<Record<string, unknown>>;

/** Throws, saying why, unless the body has the form of a JWE in the general JSON serialization. */
export function readEncrypted(body: Uint8Array): EncryptedBody {
  const { recipients, ...parts } = parse(body);
  for (const name of new Set(['protected', 'iv', 'ciphertext', 'tag', ...Object.keys(parts)])) {
    if (!['protected', 'iv', 'ciphertext', 'tag'].includes(name))
      throw new Error('it may have no members but protected, recipients, iv, ciphertext and tag');
    if (!isEncoded(parts[name])) throw new Error(`its ${name} must be base64url`);
  }
  const { enc, group } = decodeProtectedHeader(parts);
  if (enc !== contentEncryption) throw new Error(`its protected header must have enc ${contentEncryption}`);
  if (group !== undefined && !isEncoded(group, 64)) throw new Error('its group must be short and base64url');
  if (!Array.isArray(recipients) || recipients.length === 0 || recipients.length > mostRecipients)
    throw new Error(`it must have 1 to ${mostRecipients} recipients`);
  const keyIds = recipients.map((recipient: { header?: Fields; encrypted_key?: unknown } | null) => {
    const id = recipient?.header?.kid;
    if (isEncoded(id, 64) && isEncoded(recipient?.encrypted_key)) return id;
    throw new Error('each recipient must have an encrypted_key, and a header with a kid');
  });
  return { jwe: { ...parts, recipients: recipients as unknown } as GeneralJWE, keyIds, group };
}

/** The parser's own error would quote the body. */
function parse(body: Uint8Array): Fields {
  try {
    return { ...(JSON.parse(new TextDecoder().decode(body)) as Fields) };
  } catch {
    throw new Error('it is not JSON');
  }
}

function isEncoded(value: unknown, mostCharacters = Infinity): value is string {
  return (
    typeof value === 'string' && value.length > 0 && value.length <= mostCharacters && !/[^\w-]/.test(value)
  );
}
