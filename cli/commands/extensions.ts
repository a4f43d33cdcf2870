import type { Command } from 'commander';
import { type Client, withClient } from '../client/client.js';
import { contentOf, type ContentOptions, targetOf, withContent } from '../messages/content.js';
import { pairs } from '../terminal/arguments.js';
import { exitCodes, Failure } from '../terminal/failure.js';
import { group, listCommand } from '../terminal/help.js';
import { printableLines } from '../terminal/printable.js';
import { all } from '../client/selection.js';

export function addExtensionCommands(program: Command): void {
  const extensions = group(
    program,
    'extensions',
    "enable, order and try out a channel's extensions; @MEMBER means a member's own",
    'extensions',
    'extensions applications',
    'extensions enable applications validation resource=application',
    'extensions enable applications process --settings process.yaml',
    'extensions try applications --file application.json',
  );
  listCommand(extensions, 'list those that a channel has, or without one all that there are')
    .argument('[channel]')
    .action(withClient(list));
  extensions
    .command('explain <extension>')
    .description('print the schema of its settings')
    .action(
      withClient(async (client, name: string) => {
        const found = (await all(client.extensions.available())).find((extension) => extension.name === name);
        if (!found) throw new Failure('notFound', `There is no extension ${name}. Run: quayside extensions`);
        await printYaml(client, found);
      }),
    );
  extensions
    .command('show <channel> <extension>')
    .description('print its settings')
    .action(
      withClient(async (client, channel: string, name: string) =>
        printYaml(client, await client.extensions.get(targetOf(channel), name)),
      ),
    );
  extensions
    .command('enable <channel> <extension>')
    .description('enable it, or change the settings given (owner)')
    .argument('[settings...]', 'each as NAME=VALUE, where the value is YAML; null removes a setting', pairs)
    .option('--settings <file>', 'take settings from a YAML or JSON file')
    .action(withClient(enable));
  extensions
    .command('disable <channel> <extension>')
    .description('disable it; its state goes too (owner)')
    .action(
      withClient(async (client, channel: string, name: string) => {
        await client.extensions.disable(targetOf(channel), name);
        await client.output.done({}, `Disabled ${name} on ${channel}.`);
      }),
    );
  extensions
    .command('order <channel> <extensions...>')
    .description('put all that are enabled in this order (owner)')
    .action(
      withClient(async (client, channel: string, names: string[]) => {
        const ordered = await client.extensions.order(targetOf(channel), names);
        await client.output.done(ordered, `The order on ${channel} is ${names.join(', ')}.`);
      }),
    );
  withContent(extensions.command('try <channel>'))
    .description('show what they would do to a message, without sending it (owner)')
    .option('--sender <member>', 'as if this member sent it')
    .action(withClient(dryRun));
}

function list(client: Client, channel: string | undefined): Promise<void> {
  if (channel === undefined) {
    return client.output.list(
      client.extensions.available(),
      {
        Name: (one) => one.name,
        For: (one) => (one.kind === 'member' ? 'a member' : 'a channel'),
        Summary: (one) => one.summary,
      },
      '',
    );
  }
  return client.output.list(
    client.extensions.list(targetOf(channel)),
    {
      Name: (one) => one.name,
      State: (one) => (one.lapse ? `lapsed: ${one.lapse}` : 'in force'),
      Settings: (one) => Object.keys(one.settings).join(', '),
    },
    `No extension is enabled on ${channel}.`,
  );
}

async function printYaml({ output }: Client, value: object): Promise<void> {
  if (output.isJson) return output.details(value, {});
  const { toYaml } = await import('../declaration/yaml-writing.js');
  return output.write(toYaml(value));
}

async function enable(
  client: Client,
  channel: string,
  name: string,
  given: Record<string, string>,
  options: { settings?: string },
): Promise<void> {
  const { YamlFile } = await import('../declaration/yaml-file.js');
  const fromFile = options.settings === undefined ? {} : (await YamlFile.read(options.settings)).mapping();
  const fromArguments = Object.entries(given).map(
    ([setting, text]) => [setting, text && new YamlFile(setting, text).value] as const,
  );
  const enabled = await client.extensions.enable(targetOf(channel), name, {
    ...fromFile,
    ...Object.fromEntries(fromArguments),
  });
  await client.output.done(enabled, `${enabled.name} is in force on ${enabled.channel}.`);
}

async function dryRun(
  client: Client,
  channel: string,
  text: string | undefined,
  options: ContentOptions & { sender?: string },
): Promise<void> {
  const { output } = client;
  const result = await client.extensions.dryRun(targetOf(channel), {
    ...(await contentOf(text, options)),
    sender: options.sender,
  });
  const steps = result.steps.flatMap(({ extension, verdict, reason, errors = [] }) => [
    `${extension}: ${verdict}${reason ? `: ${reason}` : ''}`,
    ...errors
      .filter(({ message }) => !reason?.includes(message))
      .map(({ field, message }) => `  ${field ? `${field}: ` : ''}${message}`),
  ]);
  const effects = [...result.emitted, ...result.notices].map(
    ({ to, type }) => `It would cause ${type ?? 'a message'} to ${to}.`,
  );
  const changed = result.steps.some(({ verdict }) => verdict === 'changed')
    ? result.message?.body
    : undefined;
  await output.done(result, ...steps, ...effects, `Outcome: ${result.status}`);
  if (changed !== undefined && !output.isJson) await output.write(`\n${printableLines(changed)}\n`);
  if (result.status === 'rejected' || result.status === 'failed') process.exitCode = exitCodes.refused;
}
