import type { Audience, Strands } from './workload.js';

/** Opens one of something for each strand of that kind, or else a single one, and returns how a strand finds its own. */
export async function perStrand<Item>(
  { strands }: Audience,
  kind: Strands['kind'],
  open: () => Promise<Item>,
): Promise<{ all: Item[]; at: (strand: number) => Item }> {
  const all: Item[] = [];
  while (all.length < (strands?.kind === kind ? strands.count : 1)) all.push(await open());
  return { all, at: (strand) => all[strand % all.length] as Item };
}
