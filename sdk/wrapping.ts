import { CompactSign } from 'jose';
import { isRepeatable, upload, uploadEncrypted } from './attachments.js';
import { encryptBody, type SecretAttachment } from './encryption.js';
import type { GivenKey, Keyring } from './keyring.js';
import type { SendOptions } from './outgoing.js';
import type { ChannelKeys } from './protocol/api/keys.js';
import { encryptedBodyType } from './protocol/encrypted.js';
import { invalid, QuaysideError } from './protocol/errors.js';
import { type AttachmentReference, checkSignature, type Header } from './protocol/header.js';
import { algorithmsOf } from './protocol/keys.js';
import { signedPartOf, signatureType, type Signed } from './protocol/signature.js';
import type { Session } from './session.js';

/** Who sends, and with which keys. */
export interface Identity {
  member: string;
  /** Whose keys they are: the member itself, unless that is an alliance. */
  actingMember: string;
  session: Session;
  keyring: Keyring;
}

export interface Wrapped {
  header: Header;
  body: Buffer;
}

const mostRefusals = 20;

/** One message, to be encrypted and then signed; and again, if the keys turn out to have changed. */
export class Wrapping {
  private uploaded: { references: AttachmentReference[]; secrets?: SecretAttachment[] } | undefined;
  private signedWith: string | undefined;
  private refusal: QuaysideError | undefined;
  private refusals = 0;
  /** Which of the held keys makes the fingerprint, if there is one. */
  private fingerprintKey: number | undefined;

  constructor(
    private readonly identity: Identity,
    readonly plain: Wrapped,
    readonly options: Pick<SendOptions, 'attachments' | 'encrypt' | 'sign' | 'signal'>,
  ) {}

  async wrap(keys: ChannelKeys, group: string): Promise<Wrapped> {
    this.options.signal?.throwIfAborted();
    const signingKey = this.signingKey(keys);
    const isSecret = keys.encrypted || Boolean(this.options.encrypt) || this.uploaded?.secrets !== undefined;
    if (isSecret) this.checkEncryptable(keys);
    const { references, secrets = [] } = await this.upload(isSecret);
    this.options.signal?.throwIfAborted();
    const header = { ...this.plain.header, attachments: references.length > 0 ? references : undefined };
    const wrapped = isSecret ? await this.encrypt(header, secrets, keys, group) : { ...this.plain, header };
    if (signingKey) wrapped.header.signature = await this.sign(wrapped, keys.channel, signingKey);
    return wrapped;
  }

  /** Whether the gateway's refusal may be overcome by wrapping the message anew. */
  mayOvercome(error: unknown): boolean {
    if (!(error instanceof QuaysideError)) return false;
    this.refusal = error;
    // The first send may have been made before a rotation, and so have another key's fingerprint.
    if (error.code === 'idempotency_conflict')
      return this.fingerprintKey !== undefined && ++this.fingerprintKey < this.identity.keyring.size;
    return (
      ['encryption', 'signing'].includes(error.details.rejectedBy ?? '') && ++this.refusals < mostRefusals
    );
  }

  private signingKey({ signingKeys }: ChannelKeys): GivenKey | undefined {
    const { keyring } = this.identity;
    const signs = this.options.sign !== false && this.plain.header.signature === undefined;
    const key = signs ? keyring.find(signingKeys) : undefined;
    if (this.refusal?.details.rejectedBy === 'signing' && key?.id === this.signedWith) throw this.refusal;
    if (
      signs &&
      !key &&
      (this.options.sign || this.signedWith || keyring.all.some(({ use }) => use === 'signing'))
    )
      throw invalid('keys', 'must include a signing key that is registered and active; see keys.register');
    this.signedWith = key?.id;
    return key;
  }

  private checkEncryptable({ obstacle }: ChannelKeys): void {
    const { signature, idempotencyKey, fingerprint } = this.plain.header;
    if (obstacle) throw new QuaysideError('rejected', obstacle, { rejectedBy: 'encryption' });
    if (signature !== undefined)
      throw invalid('signature', 'cannot be given for a message that the SDK encrypts');
    if (idempotencyKey !== undefined && fingerprint === undefined && this.identity.keyring.size === 0)
      throw invalid('idempotencyKey', 'needs a connection with keys, if the message is encrypted');
  }

  /** Once, unless encryption was enabled meanwhile: attachments have keys of their own, whoever the readers are. */
  private async upload(isSecret: boolean): Promise<NonNullable<Wrapping['uploaded']>> {
    const { attachments = [], signal } = this.options;
    const { session } = this.identity;
    if (this.uploaded && isSecret === (this.uploaded.secrets !== undefined)) return this.uploaded;
    if (this.uploaded && this.refusal && !attachments.every(isRepeatable)) throw this.refusal;
    if (!isSecret) {
      const references = await Promise.all(attachments.map((source) => upload(session, source, signal)));
      return (this.uploaded = { references });
    }
    const uploads = await Promise.all(attachments.map((source) => uploadEncrypted(session, source, signal)));
    const references = uploads.map(({ reference }) => reference);
    return (this.uploaded = { references, secrets: uploads.map(({ secret }) => secret) });
  }

  private async encrypt(
    header: Header,
    attachments: SecretAttachment[],
    { channel, recipients }: ChannelKeys,
    group: string,
  ): Promise<Wrapped> {
    const { member, keyring } = this.identity;
    const { body } = this.plain;
    const { contentType, idempotencyKey } = header;
    const labels = [channel, idempotencyKey, attachments.map(({ sha256 }) => sha256)];
    const fingerprint =
      header.fingerprint ??
      (idempotencyKey && keyring.fingerprint((this.fingerprintKey ??= 0), labels, body));
    return {
      header: { ...header, contentType: encryptedBodyType, fingerprint },
      body: await encryptBody({ sender: member, contentType, attachments, body }, recipients, group),
    };
  }

  private async sign(
    { header, body }: Wrapped,
    channel: string,
    { id, jwk, key }: GivenKey,
  ): Promise<string> {
    const { priority, deliverAt, expiresInSeconds } = header;
    const content = signedPartOf(this.identity.member, channel, header, body);
    const payload: Signed = { ...content, priority, deliverAt, expiresInSeconds };
    const [alg = ''] = algorithmsOf(jwk, 'signing');
    const signing = new CompactSign(Buffer.from(JSON.stringify(payload)));
    const signature = await signing.setProtectedHeader({ alg, kid: id, typ: signatureType }).sign(key);
    return checkSignature('signature', signature);
  }
}
