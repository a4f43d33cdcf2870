import type { Page, Paging } from '../sdk/protocol/api/common.js';
import { invalid } from '../sdk/protocol/errors.js';

const numberOutOfRange = '22003';

/**
 * Lists are in the order of a position that is assigned in commit order, so paging misses nothing
 * while others write. `load` returns up to `take` rows after a position.
 */
export async function loadPage<Row, Item>(
  { after = 0, limit = 100 }: Paging,
  load: (after: number, take: number) => Promise<Row[]>,
  positionOf: (row: Row) => number,
  present: (row: Row) => Item,
): Promise<Page<Item>> {
  const rows = await load(after, limit + 1).catch((error: unknown) => {
    const isBeyondColumn = (error as { code?: unknown }).code === numberOutOfRange;
    throw isBeyondColumn ? invalid('after', 'is not a position in this list') : error;
  });
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit).map(present), next: last ? String(positionOf(last)) : null };
}
