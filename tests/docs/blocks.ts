import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const root = resolve('.');

export interface Block {
  language: string;
  code: string;
  /** The file, and the line of the opening fence. */
  place: string;
}

function readBlocks(file: string): Block[] {
  const text = readFileSync(join(root, file), 'utf8');
  return [...text.matchAll(/^ *(`{3,})(\w*).*\n([^]*?)^ *\1$/gm)].map((match) => ({
    language: match[2],
    code: match[3],
    place: `${file}:${text.slice(0, match.index).split('\n').length}`,
  }));
}

const manual = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

/** Every page that has a code block. */
export const blocksByPage = new Map(
  ['README.md', 'sdk/README.md', ...manual.sort()]
    .map((file) => [file, readBlocks(file)] as const)
    .filter(([, blocks]) => blocks.length > 0),
);
