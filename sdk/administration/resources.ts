import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join, sep } from 'node:path';
import type * as api from '../protocol/api/resources.js';
import { invalid, messageOf } from '../protocol/errors.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

type Files = Record<string, string | Uint8Array>;

/** One file; a folder, of which the schemas and stylesheets are taken; or contents by path. A string is text. */
export type ResourceSource =
  { file: string } | { folder: string; entry: string } | { files: Files; entry: string };

const resourceFileName = /\.(xsd|xslt?|xml|json)$/i;

/** Schemas and stylesheets, for the extensions `validation` and `transformation`. */
export class Resources {
  constructor(private readonly session: Session) {}

  /** Resolves once it is compiled. Other content than the latest makes a new version; channels keep the one they pin. */
  async upload(name: string, source: ResourceSource, { signal }: CallOptions = {}): Promise<api.Resource> {
    const json = await uploadOf(source);
    return this.session.call('PUT', path`/v1/resources/${name}`, { json, signal, isSlow: true });
  }

  /** Those that the member may use; for an administrator, all. */
  list(options?: CallOptions): AsyncIterable<api.Resource> {
    return this.session.list('/v1/resources', options);
  }

  get(name: string, { signal }: CallOptions = {}): Promise<api.ResourceDetails> {
    return this.session.call('GET', path`/v1/resources/${name}`, { signal });
  }

  async download(
    name: string,
    version: number,
    { signal }: CallOptions = {},
  ): Promise<{ entry: string; files: Record<string, Buffer> }> {
    const address = path`/v1/resources/${name}/versions/${version}`;
    const { entry, files } = await this.session.call<api.ResourceUpload>('GET', address, { signal });
    const decoded = Object.entries(files).map(([file, text]) => [file, Buffer.from(text, 'base64')] as const);
    return { entry, files: Object.fromEntries(decoded) };
  }

  /** Deletes every version, or the one given. Refused while a channel pins it. */
  delete(name: string, { version, signal }: CallOptions & { version?: number } = {}): Promise<void> {
    const part = version === undefined ? '' : path`/versions/${version}`;
    return this.session.call('DELETE', path`/v1/resources/${name}` + part, { signal });
  }
}

export async function uploadOf(source: ResourceSource): Promise<api.ResourceUpload> {
  const { entry, files } = await read(source).catch((error: unknown) => {
    throw invalid('source', `cannot be read: ${messageOf(error)}`);
  });
  const encoded = Object.entries(files).map(([file, content]) => [
    file,
    Buffer.from(content).toString('base64'),
  ]);
  return { entry, files: Object.fromEntries(encoded) as Record<string, string> };
}

async function read(source: ResourceSource): Promise<{ entry: string; files: Files }> {
  if ('files' in source) return source;
  if ('file' in source) {
    const entry = basename(source.file);
    return { entry, files: { [entry]: await readFile(source.file) } };
  }
  const { folder, entry } = source;
  const files: Files = {};
  for (const file of await readdir(folder, { recursive: true })) {
    const parts = file.split(sep);
    const isWanted = resourceFileName.test(file) && !parts.some((part) => part.startsWith('.'));
    if ((isWanted || file === join(entry)) && (await stat(join(folder, file))).isFile()) {
      files[parts.join('/')] = await readFile(join(folder, file));
    }
  }
  return { entry, files };
}
