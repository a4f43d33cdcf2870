import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Bundle } from '../../extensions/validation/bundle.js';
import type { ResourceUpload } from '../../sdk/protocol/api/resources.js';
import { invalid } from '../../sdk/protocol/errors.js';
import { checkField } from '../../sdk/protocol/header.js';
import { MiB } from '../../sdk/protocol/limits.js';

const maxFiles = 2000;
const maxBytes = 24 * MiB;

/** Room for base64, its line breaks and the paths. */
export const maxRequestBytes = 1.5 * maxBytes;

export interface Upload extends Bundle {
  size: number;
  sha256: string;
}

export function readUpload(upload: ResourceUpload): Upload {
  const given = Object.entries(upload.files);
  if (given.length > maxFiles) throw invalid('files', `must not be more than ${maxFiles}`, 'too_large');
  const files = new Map<string, Buffer>();
  let size = 0;
  for (const [name, base64] of given) {
    const path = cleanPath('files', checkField('files', name));
    if (files.has(path)) throw invalid('files', `has ${path} twice`);
    if (/[^\w+/=\s-]/.test(base64)) throw invalid(`files.${name}`, 'must be base64');
    const content = Buffer.from(base64, 'base64');
    files.set(path, content);
    size += content.length;
  }
  if (size > maxBytes)
    throw invalid('files', `must not have more than ${maxBytes} bytes together`, 'too_large');
  const entry = cleanPath('entry', upload.entry);
  if (!files.has(entry)) throw invalid('entry', `names ${entry}, which is not among the files`);
  return { entry, files: Object.fromEntries(files), size, sha256: digest(entry, files) };
}

function cleanPath(field: string, given: string): string {
  const path = posix.normalize(given.replaceAll('\\', '/'));
  if (/^(\/|\.\.?(\/|$))|\/$/.test(path)) {
    throw invalid(field, `has ${given}, which is not the relative path of a file inside the resource`);
  }
  return path;
}

function digest(entry: string, files: Map<string, Buffer>): string {
  const hash = createHash('sha256').update(`${entry}\0`);
  for (const [path, content] of [...files].sort(([a], [b]) => (a < b ? -1 : 1))) {
    hash.update(`${path}\0${content.length}\0`).update(content);
  }
  return hash.digest('hex');
}
