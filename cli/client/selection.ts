import { Failure } from '../terminal/failure.js';

/** The most ids that one call takes. */
const idsPerCall = 1000;

/** Acts on the messages named or, only if that was said, on all of them. Returns how many there were. */
export async function actOn(
  ids: string[],
  others: { all?: true; sender?: string },
  act: (selection: { ids?: string[]; all?: true; sender?: string }) => Promise<{ count: number }>,
): Promise<{ count: number }> {
  const ways = [ids.length > 0, others.all, others.sender !== undefined].filter(Boolean);
  if (ways.length !== 1)
    throw new Failure(
      'usage',
      'Say which messages, in one way: by their ids, or with an option such as --all.',
    );
  if (ids.length === 0) return act(others);
  const distinct = [...new Set(ids)];
  let count = 0;
  for (let start = 0; start < distinct.length; start += idsPerCall)
    count += (await act({ ids: distinct.slice(start, start + idsPerCall) })).count;
  if (count === distinct.length) return { count };
  throw new Failure(
    'notFound',
    `Only ${count} of the ${distinct.length} named could be found waiting there, and dealt with.`,
  );
}

export async function* first<Item>(count: number, items: AsyncIterable<Item>): AsyncGenerator<Item> {
  let taken = 0;
  for await (const item of count > 0 ? items : []) {
    yield item;
    if (++taken === count) return;
  }
}

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const found: Item[] = [];
  for await (const item of items) found.push(item);
  return found;
}

export async function lastOf<Item>(count: number, items: AsyncIterable<Item>): Promise<Item[]> {
  const kept: Item[] = [];
  for await (const item of items) if (kept.push(item) > count) kept.shift();
  return kept;
}
