/* The place is kept after the `#`, so the gateway serves one page, and searches stay out of any proxy's log. */
import { type Query, withQuery } from './addresses.js';
import { Store } from './store.js';

export interface Place {
  /** Still percent-encoded. */
  path: string;
  query: Record<string, string | undefined>;
}

function readPlace(): Place {
  const [path = '', search] = location.hash.slice(1).split('?');
  return { path: path || '/', query: Object.fromEntries(new URLSearchParams(search)) };
}

export const place = new Store(readPlace());
addEventListener('hashchange', () => place.set(readPlace()));

export function go(address: string): void {
  location.hash = address;
}

/** Stays on the page, and makes no step in the browser's history. */
export function setQuery(query: Query): void {
  location.replace(withQuery(`#${place.value.path}`, query));
}

/** The values of a pattern's `*` segments, if the path fits it. */
export function match(pattern: string, path: string): string[] | undefined {
  const found = new RegExp(`^${pattern.replaceAll('*', '([^/]+)')}$`).exec(path);
  try {
    return found?.slice(1).map(decodeURIComponent);
  } catch {
    return undefined;
  }
}
