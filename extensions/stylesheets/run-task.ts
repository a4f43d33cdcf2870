import { checkBodySize } from '../../sdk/protocol/header.js';
import type { StylesheetOptions } from './jobs.js';
import { prepareStylesheet, type Runner } from './runner.js';

export default function prepare(options: StylesheetOptions, compiled: Buffer | undefined): Runner {
  if (!compiled) throw new Error('the job names no stylesheet');
  const run = prepareStylesheet(compiled, options);
  return (document) => {
    const result = run(document);
    if ('body' in result) checkBodySize(result.body.length);
    return result;
  };
}
