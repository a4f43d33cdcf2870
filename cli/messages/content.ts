import { isUtf8 } from 'node:buffer';
import { type Command, Option } from 'commander';
import type { Target } from '../../sdk/outgoing.js';
import { limits } from '../../sdk/protocol/limits.js';
import { pairs } from '../terminal/arguments.js';
import { Failure } from '../terminal/failure.js';
import { readInput } from '../terminal/files.js';

export interface ContentOptions {
  file?: string;
  contentType?: string;
  type?: string;
  correlationId?: string;
  header?: Record<string, string>;
}

export interface Content extends Pick<ContentOptions, 'type' | 'correlationId'> {
  body: Buffer;
  contentType: string;
  headers?: Record<string, string>;
}

export const keys = new Option(
  '--keys <file>',
  'your private keys, as a JWK set or PEM, to sign and decrypt with',
);

export function readKeys(file: string | undefined): Promise<Buffer> | undefined {
  return file === undefined ? undefined : readInput(file, limits.jsonRequestBytes);
}

/** On the command line, a mailbox is `@` and the member's name. */
export function targetOf(channel: string): Target {
  return channel.startsWith('@') ? { member: channel.slice(1) } : channel;
}

/** Declares the last argument and the options that say what a message holds. */
export function withContent(command: Command): Command {
  return command
    .argument('[body]', 'the text; without it, --file or standard input')
    .option('-f, --file <path>', 'take the body from a file')
    .option(
      '--content-type <type>',
      "the body's media type (default: by the file's name; or JSON, text or bytes)",
    )
    .option('--type <type>', 'the type of message, such as licence.application')
    .option('--correlation-id <id>', 'the case that it belongs to')
    .option('-H, --header <name=value>', 'a header of your own; repeatable', pairs);
}

export async function contentOf(text: string | undefined, options: ContentOptions): Promise<Content> {
  const { file, type, correlationId, header: headers } = options;
  if (text === undefined ? file === undefined && process.stdin.isTTY : file !== undefined)
    throw new Failure(
      'usage',
      'Give the body in one way: as an argument, with --file, or on standard input.',
    );
  const body =
    text === undefined
      ? await readInput(file ?? '-', limits.bodyBytes, ['Send it as an attachment, with --attach.'])
      : Buffer.from(text);
  if (text === undefined && file === undefined && body.length === 0)
    throw new Failure('usage', "Standard input is empty. To send an empty body, give '' as the argument.");
  const contentType = options.contentType ?? (file && (await typeOfFile(file))) ?? typeOfBytes(body);
  return { body, contentType, type, correlationId, headers };
}

export async function typeOfFile(file: string): Promise<string | undefined> {
  const { default: mime } = await import('mime');
  return mime.getType(file) ?? undefined;
}

function typeOfBytes(body: Buffer): string {
  if (!isUtf8(body)) return 'application/octet-stream';
  return isJson(body.toString().trim()) ? 'application/json' : 'text/plain; charset=utf-8';
}

function isJson(text: string): boolean {
  try {
    return /^[{[]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}
