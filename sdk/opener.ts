import { type Keys, keysPath } from './administration/keys.js';
import type { Attachments, AttachmentSeal } from './attachments.js';
import { decryptBody, type Plaintext } from './encryption.js';
import { json, type Opened, type StoredMessage, text } from './message.js';
import type { MemberKey } from './protocol/api/keys.js';
import type { Description, JsonBody } from './protocol/api/messages.js';
import { encryptedBodyType, readEncrypted } from './protocol/encrypted.js';
import { hasCode, messageOf, QuaysideError } from './protocol/errors.js';
import { keyIdOf, signerOf, type Verification, verify } from './protocol/signature.js';
import { path } from './rest.js';
import { keysFreshMs } from './wrapping-line.js';
import type { Identity } from './wrapping.js';

export type Arrived = Description & { body: Buffer };
export type Decrypted = Pick<Arrived, 'body' | 'contentType' | 'attachments'> & { seals: AttachmentSeal[] };

/** Without the extension `signing`, nothing tells a sender at once that its key was retired. */
const retirementGraceMs = 60_000;

/** The message is for a key that the member has but this connection was not given, so it is right to wait. */
export class KeyNotHeld extends QuaysideError {}

/** Verifies and decrypts the messages that a connection gets. */
export class Opener {
  /** Emptied whenever it is `keysFreshMs` old, so that it stays small and a revocation is noticed. */
  private readonly signers = new Map<string, Promise<MemberKey | undefined>>();
  private signersSince = 0;

  constructor(
    private readonly identity: Identity,
    private readonly keys: Keys,
    readonly attachments: Attachments,
  ) {}

  /** Undefined if the message is not signed. Throws only if the signer's key could not be asked for. */
  async verify(message: Arrived): Promise<Verification | undefined> {
    if (message.signature === undefined) return undefined;
    const id = keyIdOf(message.signature);
    return verify(
      message,
      id === undefined ? id : await this.keyOf(signerOf(message), id),
      retirementGraceMs,
    );
  }

  /** Undefined if the message is not encrypted. */
  async decrypt(message: Arrived): Promise<Decrypted | undefined> {
    if (message.contentType !== encryptedBodyType) return undefined;
    let keyIds: string[];
    try {
      const encrypted = readEncrypted(message.body);
      ({ keyIds } = encrypted);
      const key = this.identity.keyring.find(keyIds);
      if (key) return unpack(message, await decryptBody(encrypted, key));
    } catch (error) {
      throw new QuaysideError('undecryptable', `The message cannot be decrypted: ${messageOf(error)}`);
    }
    throw await this.whyNoKey(keyIds);
  }

  /** Opens a message from the REST API as far as it can be. What is wrong with it is shown, not thrown. */
  async present<Stored extends Description>({
    body = '',
    bodyBase64,
    ...description
  }: Stored & JsonBody): Promise<StoredMessage<Stored>> {
    const bytes = bodyBase64 === undefined ? Buffer.from(body) : Buffer.from(bodyBase64, 'base64');
    const arrived = { ...(description as unknown as Stored), body: bytes };
    const shown = { ...arrived, text, json, verification: await this.verify(arrived) };
    try {
      const { seals = arrived.attachments, ...plain } = (await this.decrypt(arrived)) ?? {};
      const encrypted = arrived.contentType === encryptedBodyType;
      return { ...shown, ...plain, encrypted, ...this.readersOf(arrived.id, seals) };
    } catch (error) {
      if (!hasCode(error, 'undecryptable')) throw error;
      const fail = (): never => {
        throw error;
      };
      const refuse = (): Promise<never> => Promise.reject(error);
      const unreadable = { text: fail, json: fail, openAttachment: refuse, readAttachment: refuse };
      return { ...shown, ...unreadable, encrypted: true, undecryptable: error.message };
    }
  }

  readersOf(id: string, seals: AttachmentSeal[]): Pick<Opened, 'openAttachment' | 'readAttachment'> {
    return {
      openAttachment: (index, options) => this.attachments.open(id, index, options, seals[index]),
      readAttachment: (index, options) => this.attachments.read(id, index, options, seals[index]),
    };
  }

  private async whyNoKey(keyIds: string[]): Promise<QuaysideError> {
    const { member } = this.identity;
    const own = (await this.keys.list()).find(
      ({ id, status }) => keyIds.includes(id) && status !== 'revoked',
    );
    return own
      ? new KeyNotHeld(
          'undecryptable',
          `The message is encrypted for the key ${own.id}; give its private half to connect`,
        )
      : new QuaysideError(
          'undecryptable',
          `The message was not encrypted for any key that ${member} can use`,
        );
  }

  private keyOf(member: string, id: string): Promise<MemberKey | undefined> {
    if (performance.now() - this.signersSince > keysFreshMs) {
      this.signers.clear();
      this.signersSince = performance.now();
    }
    const place = keysPath(member) + path`/${id}`;
    const key =
      this.signers.get(place) ??
      this.identity.session.call<MemberKey>('GET', place).catch((error: unknown) => {
        this.signers.delete(place);
        if (hasCode(error, 'not_found')) return undefined;
        throw error;
      });
    this.signers.set(place, key);
    return key;
  }
}

function unpack(message: Arrived, plaintext: Plaintext): Decrypted {
  if (plaintext.sender !== message.sender) throw new Error('another member than its sender encrypted it');
  if (plaintext.attachments.length !== message.attachments.length)
    throw new Error('it has other attachments than it was encrypted with');
  return {
    body: plaintext.body,
    contentType: plaintext.contentType,
    attachments: plaintext.attachments.map(({ name, contentType, size, sha256 }, index) => {
      return { index, name, contentType, size, sha256 };
    }),
    seals: message.attachments.map(({ sha256 }, index) => ({ sha256, secret: plaintext.attachments[index] })),
  };
}
