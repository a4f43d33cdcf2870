import { relative, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { toUtf8 } from '../encoding.js';
import { parseXmlFile } from '../xml/parse.js';

/** Where a stylesheet believes its files to be. Nothing is there on disk. */
const folder = resolve('/resource');

export function pathOf(name: string): string {
  return resolve(folder, name);
}

export function uriOf(name: string): string {
  return pathToFileURL(pathOf(name)).href;
}

/** Takes the made-up folder out of a message. */
export function withoutFolder(text: string): string {
  return text.replaceAll(`${uriOf('.')}/`, '').replace(/(?<=\s)\/?resource\//g, '');
}

/** What saxon-js gets as `node:fs`: it can read the files of one resource, and do nothing else. */
export class OwnFiles {
  /** The names of those that were read. */
  readonly used = new Set<string>();
  readonly promises = {
    readFile: (location: string | URL) => Promise.resolve(location).then((path) => this.readFileSync(path)),
  };

  constructor(private readonly files: Map<string, Buffer>) {}

  readFileSync(location: string | URL): string | Buffer {
    const path = String(location).startsWith('file:') ? fileURLToPath(location) : String(location);
    const name = relative(folder, path).replaceAll(sep, '/');
    const file = this.files.get(name);
    if (!file) throw new Error("it is not one of the resource's files");
    this.used.add(name);
    return textOf(file);
  }
}

/** Given bytes, saxon-js takes the encoding of an `xsl:output` for the file's own. Nor does it expand entities. */
function textOf(file: Buffer): string | Buffer {
  const text = toUtf8(file, '');
  if (!('errors' in text) && !text.includes('<!ENTITY')) return text.toString();
  const document = parseXmlFile(file);
  if ('errors' in document) return file;
  try {
    return document.root.toString({ format: false });
  } finally {
    document.dispose();
  }
}
