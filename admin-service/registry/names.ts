import { QuaysideError } from '../../sdk/protocol/errors.js';

export const administratorName = 'admin';
export const visitorName = 'visitor';

/** Names that differ only in letter case or Unicode form are one name, so that nobody can pose as another. */
export function nameKey(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '');
}

export function notFound(thing: string, name: string): QuaysideError {
  return new QuaysideError('not_found', `There is no ${thing} ${JSON.stringify(name)}`);
}
