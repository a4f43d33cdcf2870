/** PostgreSQL cannot store NUL, and UTF-8 cannot carry half a surrogate pair. */
const unstorable = /[\0\p{Surrogate}]/gu;

export const textRule = 'must not contain NUL or a lone surrogate';

export const noReason = 'The recipient gave no reason';

export function isText(value: string): boolean {
  return value.search(unstorable) < 0;
}

/** For text that nobody can be asked to correct, such as an exception's message. */
export function toText(value: string, maxLength: number): string {
  return value.slice(0, maxLength).replace(unstorable, '\ufffd');
}

/** A mailbox is a channel whose name no member can choose. */
export function mailboxName(member: string): string {
  return `@${member}`;
}
