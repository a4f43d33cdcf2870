import { posix } from 'node:path';
import { messageOf, type FieldError } from '../../sdk/protocol/errors.js';
import type { Faults } from '../encoding.js';
import { parseXmlFile } from '../xml/parse.js';
import { pack, type SefNode } from './compiled.js';
import type { StylesheetSource } from './jobs.js';
import { Output } from './output.js';
import { OwnFiles, pathOf, withoutFolder } from './own-files.js';
import { loadSaxon, runPackage } from './saxon.js';

export default function prepare(): typeof compile {
  return compile;
}

async function compile(source: StylesheetSource): Promise<{ compiled: Buffer } | Faults> {
  const entry = posix.normalize(source.entry);
  const files = new Map(Object.entries(source.files).map(([name, file]) => [posix.normalize(name), file]));
  if (!files.has(entry)) return { errors: [{ field: 'entry', message: `${entry} is not one of the files` }] };
  const errors = [...files].flatMap(([name, file]) =>
    name === entry || /\.xslt?$/i.test(name) ? syntaxErrors(name, file) : [],
  );
  if (errors.length > 0) return { errors };

  const sef = await runXslt3(entry, new OwnFiles(files));
  if ('errors' in sef) return sef;
  try {
    new Output(sef);
  } catch (error) {
    return { errors: [{ field: entry, message: messageOf(error) }] };
  }
  return { compiled: pack({ sef, files }) };
}

function syntaxErrors(name: string, file: Buffer): FieldError[] {
  const document = parseXmlFile(file);
  if ('errors' in document) {
    return document.errors.map(({ field, message }) => ({
      field: field ? `${name}, ${field}` : name,
      message,
    }));
  }
  document.dispose();
  return [];
}

/** xslt3 is only a command, so it is given a command line, and what it would write is caught. */
function runXslt3(entry: string, files: OwnFiles): Promise<SefNode | Faults> {
  return new Promise((resolve) => {
    const printed: string[] = [];
    const print = (text: unknown): void => void printed.push(withoutFolder(String(text)));
    const promises = {
      ...files.promises,
      realpath: (path: string) => Promise.resolve(path),
      mkdir: () => Promise.resolve(),
      writeFile: (_: string, text: string) => Promise.resolve(JSON.parse(text) as SefNode).then(resolve),
    };
    const fs = { promises, readFileSync: files.readFileSync.bind(files) };
    const process = {
      argv: ['node', 'xslt3', `-xsl:${pathOf(entry)}`, `-export:${pathOf('compiled')}`, '-nogo'],
      set exitCode(_: number) {
        resolve({ errors: [staticError(printed, entry)] });
      },
    };
    runPackage('xslt3', { modules: { fs, 'saxon-js': loadSaxon(fs, print) }, process, print });
  });
}

/** The last line says only that it failed; the one before has the cause. */
function staticError(printed: string[], entry: string): FieldError {
  const text = (printed.at(-2) ?? printed.join(' ')).replace(/\s+/g, ' ');
  const [place = '', line, file] = / on line (\d+) in (\S+?)(?=:? )/.exec(text) ?? [];
  return { field: file ? `${file}, line ${String(line)}` : entry, message: text.replace(place, '') };
}
