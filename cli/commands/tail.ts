import { type Command, Option } from 'commander';
import { type Client, withClient } from '../client/client.js';
import { consume } from '../messages/consuming.js';
import { keys } from '../messages/content.js';
import { mostAtOnce } from '../messages/readers.js';
import { save } from '../messages/showing.js';
import { watch, type WatchOptions } from '../messages/watching.js';
import { untilStopSignal } from '../stop-signal.js';
import { duration, since, wholeNumber } from '../terminal/arguments.js';
import { exitCodes, Failure } from '../terminal/failure.js';
import { examples } from '../terminal/help.js';
import { counted } from '../terminal/words.js';

interface Options extends WatchOptions {
  consume?: true;
  count?: number;
}

const explanation = `
Without --consume nothing is taken from you. A reader of a channel that has the extension history
sees whole messages; otherwise you see who sent what and when, without bodies.`;

export function addTailCommand(program: Command): void {
  program
    .command('tail')
    .description("watch a channel's messages, or with --consume take your own")
    .argument('[channel]', 'your mailbox unless given')
    .addOption(
      new Option('--consume', 'receive your messages, and acknowledge each once it is printed').conflicts([
        'last',
        'since',
      ]),
    )
    .option(
      '-n, --last <count>',
      'start with this many (default: 10 of the last day, or up to 1000 --since)',
      wholeNumber(0, mostAtOnce),
    )
    .addOption(since)
    .option('--count <count>', 'stop after this many messages', wholeNumber(1))
    .option('--wait <duration>', 'stop once nothing has come for this long', duration)
    .addOption(save)
    .addOption(keys)
    .addHelpText('after', explanation)
    .addHelpText(
      'after',
      examples(
        'tail applications',
        'tail applications --wait 0 --json',
        'tail applications --consume --count 1 --save inbox',
      ),
    )
    .action(withClient(tail));
}

async function tail(client: Client, given: string | undefined, options: Options): Promise<void> {
  const channel = given ?? `@${(await client.me()).name}`;
  const interrupted = untilStopSignal();
  // The first Ctrl-C lets the message in hand be finished, which a stuck pipe or a long download may not allow.
  interrupted.addEventListener('abort', () =>
    setTimeout(() => process.exit(exitCodes.interrupted), 3000).unref(),
  );
  const messages = (options.consume ? consume : watch)(client, channel, options, interrupted);
  let shown = 0;
  while (shown !== options.count && !(await messages.next()).done) shown++;
  await messages.return();
  if (options.count !== undefined && shown < options.count)
    throw new Failure(
      interrupted.aborted ? 'interrupted' : 'unavailable',
      `Only ${shown} of ${counted(options.count, 'message')} came.`,
    );
}
