export type Query = Record<string, string | number | boolean | null | undefined>;

/** A template tag that keeps each value within its own segment. */
export function path(literals: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(literals, ...values.map(encodeURIComponent));
}

/** Leaves out what is empty. */
export function withQuery(address: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? '') !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${address}${address.includes('?') ? '&' : '?'}${search}` : address;
}

/** The API has a mailbox's extensions, and its messages, under its member. */
export function hostPath(channel: string): string {
  return channel.startsWith('@') ? path`/v1/members/${channel.slice(1)}` : path`/v1/channels/${channel}`;
}

export function subscriptionPath(channel: string, member: string): string {
  return path`/v1/channels/${channel}/subscriptions/${member}`;
}

export function subscriptionPage(channel: string, member: string): string {
  return path`#/channels/${channel}/subscriptions/${member}`;
}
