import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { type Command, Option } from 'commander';
import type { AttachmentSource } from '../../sdk/attachments.js';
import type { Sent } from '../../sdk/protocol/api/messages.js';
import { limits } from '../../sdk/protocol/limits.js';
import { type Client, withClient } from '../client/client.js';
import {
  contentOf,
  type ContentOptions,
  keys,
  readKeys,
  targetOf,
  typeOfFile,
  withContent,
} from '../messages/content.js';
import { save, showMessage } from '../messages/showing.js';
import { duration, repeated, wholeNumber } from '../terminal/arguments.js';
import { Failure } from '../terminal/failure.js';
import { unreadable } from '../terminal/files.js';
import { examples } from '../terminal/help.js';
import { withProgress } from '../terminal/progress.js';
import { counted, size } from '../terminal/words.js';

interface Options extends ContentOptions {
  attach?: string[];
  idempotencyKey?: string;
  orderingKey?: string;
  expiresIn?: number;
  deliverAt?: string;
  priority?: number;
  encrypt?: true;
  keys?: string;
  awaitReply?: number;
  save?: string;
}

export function addSendCommand(program: Command): void {
  withContent(program.command('send').argument('<channel>', 'or @MEMBER for a mailbox'))
    .description('send a message')
    .option('-a, --attach <path>', 'attach a file; repeatable', repeated)
    .option('--idempotency-key <key>', 'sending again with the same key publishes nothing new')
    .option('--ordering-key <key>', 'messages with the same one are handled in order')
    .option('--expires-in <duration>', 'end it wherever it still waits by then', duration)
    .option('--deliver-at <time>', 'publish it no earlier; needs the extension scheduling')
    .option('--priority <number>', 'from 0 to 9; needs the extension scheduling', wholeNumber(0, 9))
    .option('--encrypt', "encrypt it for the channel's readers")
    .addOption(keys)
    .addOption(
      new Option('--await-reply <duration>', 'send it as a request, and print the reply').argParser(duration),
    )
    .addOption(save)
    .addHelpText(
      'after',
      examples(
        "send notices 'The office is closed on Monday'",
        'send applications --file application.json --attach plan.pdf --type licence.application',
        'send @portal --correlation-id BL-17 < decision.json',
        `send inspections '{"site": 17}' --await-reply 10s`,
      ),
    )
    .action(withClient(send));
}

async function send(
  client: Client,
  channel: string,
  text: string | undefined,
  options: Options,
): Promise<void> {
  const { idempotencyKey, orderingKey, expiresIn, deliverAt, priority, encrypt, awaitReply } = options;
  const attachments = await Promise.all((options.attach ?? []).map(attachmentOf));
  const { body, ...content } = await contentOf(text, options);
  const header = {
    ...content,
    attachments,
    idempotencyKey,
    orderingKey,
    expiresInSeconds: expiresIn,
    deliverAt,
    priority,
    encrypt,
  };
  const gateway = await client.gateway({ keys: await readKeys(options.keys) });
  if (awaitReply !== undefined) {
    const reply = await gateway.request(targetOf(channel), body, { ...header, timeoutMs: awaitReply * 1000 });
    return showMessage(client.output, reply, options);
  }
  const sent = await gateway.send(targetOf(channel), body, header);
  return client.output.done(sent, `${sent.id} ${outcomeOf(sent)}.`);
}

async function attachmentOf(path: string): Promise<AttachmentSource> {
  const file = await stat(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  if (file.size > limits.attachmentBytes)
    throw new Failure('usage', `${path} is larger than ${size(limits.attachmentBytes)}.`);
  const name = basename(path);
  const contentType = await typeOfFile(path);
  // Given a path, the SDK can repeat an upload that broke off. It cannot tell of its progress, though.
  if (file.isFile() && !process.stderr.isTTY) return { path, contentType };
  const data = { [Symbol.asyncIterator]: () => withProgress(createReadStream(path), name, file.size) };
  return { name, contentType, data };
}

function outcomeOf({ status, recipients }: Sent): string {
  if (status === 'held') return "is held for the owner's approval";
  return `is ${status}${recipients === undefined ? '' : ` to ${counted(recipients, 'reader')}`}`;
}
