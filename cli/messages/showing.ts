import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { Option } from 'commander';
import type { StoredMessage } from '../../sdk/message.js';
import type { Description } from '../../sdk/protocol/api/messages.js';
import { saveFile } from '../terminal/files.js';
import type { Output } from '../terminal/output.js';
import { printableJson, printableLines } from '../terminal/printable.js';
import { withProgress } from '../terminal/progress.js';
import { Table, type Cell } from '../terminal/table.js';
import { size, time } from '../terminal/words.js';

export type Shown = StoredMessage<Description>;

export const save = new Option('--save <folder>', 'write the body and attachments to FOLDER/ID/');

/** For people, its facts and then its body, indented so that it cannot pose as facts. For scripts, one line of JSON. */
export async function showMessage(
  output: Output,
  message: Shown,
  { save, facts }: { save?: string; facts?: Record<string, Cell> },
): Promise<void> {
  const savedIn = save === undefined ? undefined : await saveMessage(message, save);
  if (output.isJson) {
    const { body } = message;
    const content = isUtf8(body)
      ? { body: body.toString() }
      : { body: undefined, bodyBase64: body.toString('base64') };
    return output.write(`${printableJson({ ...message, ...content, savedIn })}\n`);
  }
  const rows = [...factsOf(message), ...Object.entries({ ...facts, 'Saved in': savedIn })];
  const text =
    readableBody(message) ?? `(${message.undecryptable ?? `${size(message.body.length)} that are not text`})`;
  const body = printableLines(text).trimEnd().replace(/^/gm, '  ');
  return output.write(
    `${new Table().lay(rows.filter(([, cell]) => cell !== undefined && cell !== null))}\n${body}\n\n`,
  );
}

/** Undefined if it is not text in the encoding that it states. */
export function readableBody(message: Shown): string | undefined {
  try {
    const text = message.text();
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

function factsOf(message: Shown): [string, Cell][] {
  const { verification } = message;
  return [
    ['Id', message.id],
    ['From', `${message.sender}, on ${message.channel}`],
    ['Sent', time(message.sentAt)],
    ['Type', message.type],
    ['Correlation id', message.correlationId],
    ['Content type', message.contentType],
    [
      'Signature',
      verification?.status === 'invalid' ? `invalid: ${verification.reason}` : verification?.status,
    ],
    ...Object.entries(message.headers).map(([name, value]): [string, Cell] => [
      'Header',
      `${name}: ${value}`,
    ]),
    ...message.attachments.map((file): [string, Cell] => [
      'Attachment',
      `${file.name} (${file.contentType}, ${size(file.size)})`,
    ]),
  ];
}

async function saveMessage(message: Shown, parent: string): Promise<string> {
  const folder = join(parent, fileNameOf(message.id));
  await saveFile(join(folder, 'body'), [message.body]);
  for (const { index, name, size } of message.attachments) {
    const content = withProgress(await message.openAttachment(index), name, size);
    await saveFile(join(folder, `${index}-${fileNameOf(name)}`), content);
  }
  return folder;
}

/** The sender chose the name. Its end is kept, which tells the kind of file, and fits in 255 bytes. */
function fileNameOf(name: string): string {
  return Array.from(name.replace(/[^\p{L}\p{M}\p{N}._-]|^\./gu, '_'))
    .slice(-60)
    .join('');
}
