import { randomBytes } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';

/** Hexadecimal, so that it needs no quoting in a URL, a shell or a configuration file. */
export function generateSecret(bytes = 24): string {
  return randomBytes(bytes).toString('hex');
}

/** Only the owner can read the file, and a crash leaves either the old content or the new. */
export async function writePrivateFile(file: string, content: string): Promise<void> {
  const draft = `${file}.new`;
  await rm(draft, { force: true });
  await writeFile(draft, content, { mode: 0o600, flag: 'wx', flush: true });
  await rename(draft, file);
}

export async function readIfPresent(file: string): Promise<string | undefined> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export async function readJsonIfPresent<Content>(file: string): Promise<Content | undefined> {
  const content = await readIfPresent(file);
  try {
    return content === undefined ? undefined : (JSON.parse(content) as Content);
  } catch (cause) {
    throw new Error(`${file} is damaged: it is not JSON.`, { cause });
  }
}
