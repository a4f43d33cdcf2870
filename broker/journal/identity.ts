import { createHash, hash } from 'node:crypto';

import { randomToken } from '../../platform/tokens.js';
import type { Header } from '../../sdk/protocol/header.js';

/*
 * A message's id is `STREAM.NUMBER`, or `KEY.kCONTENT` if it has an idempotency key. All parts are derived
 * from the sender and what it sent, so a resend has the same id, and nobody can take another member's.
 */
const nameLength = 22;
const idPattern = /^([\w-]{22})\.(?:(0|[1-9]\d{0,14})|k[\w-]{11})$/;

const randomLength = 14;
/** Asking for a few bytes costs as much as asking for thousands. */
let randomText = '';

/** The stream of a message that no producer has numbered. It starts with the time, which keeps the journal's index compact. */
export function loneStream(): string {
  if (randomText.length < randomLength) randomText = randomToken(3000);
  const random = randomText.slice(0, randomLength);
  randomText = randomText.slice(randomLength);
  return (
    Date.now()
      .toString(36)
      .slice(randomLength - nameLength) + random
  );
}

export function producerStream(senderId: number, channelId: number, producer: string): string {
  return hash('sha256', `producer ${senderId} ${channelId} ${producer}`, 'base64url').slice(0, nameLength);
}

/** No member knows the salt, so one that gets only part of a body cannot test guesses against this. */
export function keyedId(
  salt: string,
  senderId: number,
  channelId: number,
  header: Header,
  body: Buffer,
): string {
  const key = `key${salt && ` ${salt}`} ${senderId} ${channelId} ${header.idempotencyKey ?? ''}`;
  const attachments = header.attachments?.map(({ sha256 }) => sha256) ?? [];
  const contentHash = createHash('sha256').update(JSON.stringify([key, header.fingerprint ?? attachments]));
  const content = (header.fingerprint === undefined ? contentHash.update(body) : contentHash).digest(
    'base64url',
  );
  return `${hash('sha256', key, 'base64url').slice(0, nameLength)}.k${content.slice(0, 11)}`;
}

export function keyHashOf(id: string): string {
  return id.slice(0, nameLength);
}

export function parseId(id: string): { stream: string; number: number } | 'keyed' | undefined {
  const [, stream, number] = idPattern.exec(id) ?? [];
  if (stream === undefined) return undefined;
  return number === undefined ? 'keyed' : { stream, number: Number(number) };
}
