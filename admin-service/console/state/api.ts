import { invalid, type Problem, QuaysideError, unavailable } from '../../../sdk/protocol/errors.js';
import { Store } from './store.js';

const tokenKey = 'quayside.token';

/** It lasts as long as the tab. It is in no cookie, so no other site can act with it. */
export const token = new Store(sessionStorage.getItem(tokenKey));
token.subscribe(() => {
  if (token.value) sessionStorage.setItem(tokenKey, token.value);
  else sessionStorage.removeItem(tokenKey);
});

type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';

/** Answers with what succeeded, and throws the gateway's problem otherwise. */
export async function request(method: Method, path: string, options: RequestInit = {}): Promise<Response> {
  // The browser would resolve these away, and so make another call than was meant.
  if (/^[^?]*\/\.{0,2}([/?]|$)/.test(path)) throw invalid('a name or id', 'must not be empty, "." or ".."');
  const used = token.value;
  const headers = new Headers(options.headers);
  if (used) headers.set('authorization', `Bearer ${used}`);
  const response = await fetch(`.${path}`, { ...options, method, headers }).catch((cause: unknown) => {
    throw unavailable('The gateway cannot be reached', cause);
  });
  if (response.ok) return response;
  if (response.status === 401 && used && used === token.value) token.set(null);
  if (!response.headers.get('content-type')?.startsWith('application/problem+json'))
    throw unavailable(`Something in front of the gateway answered with status ${response.status}`);
  throw QuaysideError.from((await response.json()) as Problem);
}

export async function call<Answer = unknown>(method: Method, path: string, body?: object): Promise<Answer> {
  const options = body && { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
  const response = await request(method, path, options);
  return (response.status === 204 ? undefined : await response.json()) as Answer;
}
