import { join, posix } from 'node:path';
import type { Command } from 'commander';
import { type Client, longPages, withClient } from '../client/client.js';
import { wholeNumber } from '../terminal/arguments.js';
import { saveFile } from '../terminal/files.js';
import { group, listCommand } from '../terminal/help.js';
import { counted, size, time } from '../terminal/words.js';

interface Version {
  version?: number;
}

export function addResourceCommands(program: Command): void {
  const resources = group(
    program,
    'resources',
    'keep the schemas and stylesheets that extensions use',
    'resources upload application application.schema.json',
    'resources upload invoice ubl --entry maindoc/UBL-Invoice-2.1.xsd',
  );
  listCommand(resources, 'list those that you may use').action(
    withClient((client) =>
      client.output.list(
        client.resources.list(longPages),
        {
          Name: (one) => one.name,
          Version: (one) => one.version,
          Kind: (one) => one.kind,
          Owner: (one) => one.owner,
          Size: (one) => size(one.size),
          Uploaded: (one) => time(one.createdAt),
        },
        'There are no resources.',
      ),
    ),
  );
  resources
    .command('show <name>')
    .description('show its versions, and where they are used')
    .action(withClient(show));
  resources
    .command('upload <name> <path>')
    .description('compile and store a file, or a folder, as the next version')
    .option('--entry <file>', 'for a folder: its main file')
    .action(
      withClient(async (client, name: string, path: string, { entry }: { entry?: string }) => {
        const resource = await client.resources.upload(
          name,
          entry ? { folder: path, entry } : { file: path },
        );
        await client.output.done(resource, `Stored ${resource.name}:${resource.version} (${resource.kind}).`);
      }),
    );
  resources
    .command('download <name> <folder>')
    .description('save its files')
    .option('--version <number>', 'this one, and not the latest', wholeNumber(1))
    .action(withClient(download));
  resources
    .command('delete <name>')
    .description('delete a resource that no channel uses')
    .option('--version <number>', 'only this one', wholeNumber(1))
    .action(
      withClient(async (client, name: string, options: Version) => {
        await client.resources.delete(name, options);
        await client.output.done({}, `Deleted ${name}${options.version ? `:${options.version}` : ''}.`);
      }),
    );
}

async function show(client: Client, name: string): Promise<void> {
  const resource = await client.resources.get(name);
  await client.output.details(resource, {
    Name: resource.name,
    Owner: resource.owner,
    Kind: resource.kind,
    Entry: resource.entry,
    Versions: resource.versions.map(({ version }) => version).join(', '),
    'Used by': resource.usedBy
      .map((use) => `${use.channel} (${use.extension}, version ${use.version})`)
      .join(', '),
  });
}

async function download(client: Client, name: string, folder: string, options: Version): Promise<void> {
  const version = options.version ?? (await client.resources.get(name)).version;
  const { entry, files } = await client.resources.download(name, version);
  // Resolved from a root first, so that no path leads out of the folder.
  const placeOf = (path: string): string => join(folder, posix.resolve('/', path.replaceAll('\\', '/')));
  for (const [path, content] of Object.entries(files)) await saveFile(placeOf(path), [content]);
  const saved = Object.keys(files).map(placeOf);
  await client.output.done(
    { version, entry: placeOf(entry), files: saved },
    `Saved ${counted(saved.length, 'file')}. The main one is ${placeOf(entry)}.`,
  );
}
