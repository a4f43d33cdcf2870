import type { Filter } from '../../sdk/protocol/api/filters.js';
import type { Header, Marks } from '../../sdk/protocol/header.js';

/** What an owner has imposed on one subscription. */
export interface Limit {
  imposedFilter: Filter | null;
  fields: string[] | null;
}

/** All that stands between a channel and one reader. */
export interface Rules {
  /** A message must get through every gate, by any of the gate's limits. */
  gates: Limit[][];
  /** The reader's own filter, which sees only what the gates have left. */
  own: Filter | null;
}

export function fitsType(filter: Filter | null, type: string | null | undefined): boolean {
  return !filter?.types || (typeof type === 'string' && filter.types.includes(type));
}

/** The limits of each gate that admit a type. Where a gate has none, the message stops. */
export function gatesFor({ gates }: Rules, type: string | null | undefined): Limit[][] {
  return gates.map((gate) => gate.filter(({ imposedFilter }) => fitsType(imposedFilter, type)));
}

export function looksBeyondType({ imposedFilter, fields }: Limit): boolean {
  return imposedFilter?.condition !== undefined || fields !== null;
}

/**
 * What changes in the header of a message that is cut down. Attachments, digests, the signature and extensions' marks
 * could all tell of the fields that were left out.
 */
export function limitedLabels({ contentType, marks = {} }: Pick<Header, 'contentType' | 'marks'>): {
  contentType: string;
  attachments: [];
  signature: undefined;
  marks: Marks;
} {
  const { via, actingMember, replayOf } = marks;
  const kept = Object.entries({ via, actingMember, replayOf }).filter(([, mark]) => mark !== undefined);
  return {
    // The body is now UTF-8, whatever charset it came in.
    contentType: contentType.replace(/[ \t]*;.*/, ''),
    attachments: [],
    signature: undefined,
    marks: { ...Object.fromEntries(kept), limited: true },
  };
}
