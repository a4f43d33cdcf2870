import { cp, readFile, symlink, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const packageFolder = dirname(createRequire(import.meta.url).resolve('quayside/package.json'));

/** How to take each safeguard out of the built gateway, which has no switch for that. */
export const safeguards: Record<string, { file: string; text: string; replacement: string }> = {
  'duplicates-check': {
    file: 'broker/interceptor/judge.js',
    text: 'this.earlierUseOfKey(id, header)',
    replacement: 'undefined',
  },
  moderation: {
    file: 'broker/interceptor/judge.js',
    text: "isModerated: access === 'moderated'",
    replacement: 'isModerated: false',
  },
  'redelivery-mark': {
    file: 'broker/delivery/dispatcher.js',
    text: 'redeliveredThrough: cursor.handedThrough',
    replacement: 'redeliveredThrough: 0',
  },
  'wait-for-acknowledgement': {
    file: 'broker/delivery/dispatcher.js',
    text: 'cursor.handedThrough = ',
    replacement: 'cursor.settle(batches.map(sequencesOf)); cursor.handedThrough = ',
  },
};

/** Copies the build, so that a run keeps to one version through its restarts. Returns the copy's `dist`. */
export async function copyProduct(folder: string, without: string[]): Promise<string> {
  const build = join(folder, 'dist');
  await cp(join(packageFolder, 'dist'), build, {
    recursive: true,
    filter: (file) => !/\.(map|ts)$/.test(file),
  });
  await cp(join(packageFolder, 'package.json'), join(folder, 'package.json'));
  await symlink(join(packageFolder, 'node_modules'), join(folder, 'node_modules'));
  for (const name of without) await takeOut(build, name);
  return build;
}

async function takeOut(build: string, name: string): Promise<void> {
  const safeguard = safeguards[name];
  if (!safeguard) throw new Error(`--without takes one of: ${Object.keys(safeguards).join(', ')}`);
  const file = join(build, safeguard.file);
  const parts = (await readFile(file, 'utf8')).split(safeguard.text);
  if (parts.length !== 2) throw new Error(`${safeguard.file} should have "${safeguard.text}" exactly once`);
  await writeFile(file, parts.join(safeguard.replacement));
}
