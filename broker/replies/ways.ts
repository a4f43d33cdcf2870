import type { Dispatch } from '../../extensions/engine/context.js';
import type { RequestTerms } from '../../sdk/protocol/exchange.js';
import type { Header } from '../../sdk/protocol/header.js';

export function needsProvider({ request }: Header): boolean {
  return request?.address !== undefined && !request.waits;
}

/**
 * Divides a synchronous request among the ways that it goes from one channel: its copies, which this changes, and
 * `own` more. Returns the header that it goes on with itself.
 */
export function divide(header: Header, copies: Dispatch[], own: number, among?: number[]): Header {
  const address = header.request?.address;
  const ways = copies.length + own;
  if (!address || (ways <= 1 && !among)) return header;
  const part = { ...address, share: (address.share ?? 1) / Math.max(1, ways) };
  for (const copy of copies) copy.header = withTerms(copy.header, { address: part });
  return withTerms(header, { address: part, among });
}

/** For a request that has had its answer, and its copies. */
export function withoutCaller(header: Header, copies: Dispatch[]): Header {
  for (const copy of copies) copy.header = withTerms(copy.header, { address: undefined });
  return withTerms(header, { address: undefined });
}

function withTerms(header: Header, terms: RequestTerms): Header {
  return { ...header, request: { ...header.request, ...terms } };
}
