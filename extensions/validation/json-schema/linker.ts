import type { SchemaObject } from 'ajv';
import { parseJson } from '../../json/parse.js';
import { type Bundle, BundleError, faultIn, locate } from '../bundle.js';

/** The base of a file that has no `$id`. */
export const bundleUrl = 'bundle:///';

export interface JsonFile {
  path: string;
  schema: SchemaObject & { $id: string };
}

/** The files that the entry leads to, itself first, with each `$ref` to a file changed to that file's `$id`. */
export function link({ entry, files }: Bundle): JsonFile[] {
  const opened = new Map(Object.entries(files).map(([path, content]) => [path, open(path, content)]));
  const paths = [...opened.keys()].sort();
  const pathsById = new Map<string, string>();
  for (const [path, file] of opened) {
    if (!(file instanceof BundleError))
      walk(file.schema, file.schema.$id, (_node, id) => pathsById.set(id, path));
  }

  const reached = new Set<JsonFile>();
  const reach = (path: string): JsonFile => {
    const file = opened.get(path) ?? faultIn(path, { message: 'It is not among the files' });
    if (file instanceof BundleError) throw file;
    reached.add(file);
    return file;
  };

  reach(entry);
  for (const { path, schema } of reached) {
    const ownIds = new Set<string>();
    walk(schema, schema.$id, (_node, id) => ownIds.add(id));
    walk(schema, schema.$id, (node, base) => {
      if (typeof node.$ref !== 'string') return;
      const [location = ''] = node.$ref.split('#');
      if (!location) return;
      const id = resolve(base, location);
      const owner = ownIds.has(id) ? path : pathsById.get(id);
      const [found] = owner === undefined ? locate(paths, path, location) : [owner];
      // If none is found, ajv says so, provided that this is a schema and not an example.
      if (found === undefined) return;
      const { $id } = reach(found).schema;
      node.$ref = (owner === undefined ? $id : id) + node.$ref.slice(location.length);
    });
  }
  return [...reached];
}

function open(path: string, content: Buffer): JsonFile | BundleError {
  const parsed = parseJson(content, '');
  if ('errors' in parsed) return faultIn(path, ...parsed.errors);
  const schema = typeof parsed.value === 'boolean' ? { allOf: [parsed.value] } : parsed.value;
  if (!isObject(schema)) return faultIn(path, { message: 'A JSON Schema must be an object' });
  const place = bundleUrl + path.split('/').map(encodeURIComponent).join('/');
  return {
    path,
    schema: { ...schema, $id: resolve(place, typeof schema.$id === 'string' ? schema.$id : '') },
  };
}

/** Visits every object, with the `$id` that holds for it. */
function walk(
  value: unknown,
  base: string,
  visit: (node: Record<string, unknown>, id: string) => unknown,
): void {
  if (typeof value !== 'object' || value === null) return;
  const id = isObject(value) && typeof value.$id === 'string' ? resolve(base, value.$id) : base;
  if (isObject(value)) visit(value, id);
  for (const child of Object.values(value)) walk(child, id, visit);
}

/** Without the fragment. */
function resolve(base: string, reference: string): string {
  const [location = ''] = reference.split('#');
  if (!location) return base;
  return URL.canParse(location, base) ? new URL(location, base).href : location;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
