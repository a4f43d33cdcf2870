import type { Page } from '../../sdk/protocol/api/common.js';
import type { Probe } from './probes.js';
import type { Role, Stage, Work } from './stage.js';

type Query = Record<string, string | number>;

/** Small enough for a page to be full at either size, also in the second half of the shortest list. */
const limit = 25;

/** A probe's calls, at the installation's present size. */
export async function callsOf(
  stage: Stage,
  [caller, given, answer]: Probe,
  messageId: string,
): Promise<Work[]> {
  const { pathname: path, searchParams } = new URL(given.replace('{id}', messageId), stage.url);
  const query: Query = Object.fromEntries(searchParams);
  const work = (title: string, run: Work['run']): Work => ({ title, caller, run, runsPerRound: 3 });
  const title = `\`${given}\``;
  if (answer === 'any')
    return [work(title, async () => (await stage.call(caller, { method: 'GET', path, query })).text())];

  const checked = (start: Query) => async (): Promise<void> => {
    const { items } = await loadPage(stage, caller, path, { ...query, ...start });
    const isRight = { pages: items.length === limit, items: items.length > 0, nothing: items.length === 0 };
    if (!isRight[answer]) throw new Error(`${given} gave ${caller} ${items.length} items`);
  };
  if (answer !== 'pages') return [work(title, checked({}))];
  const after = await findDepth((after) => loadPage(stage, caller, path, { ...query, after }));
  return [work(title, checked({})), work(`${title}, a deep page`, checked({ after }))];
}

/** A search may break off with a short page. Its user waits for the rest, so that counts too. */
async function loadPage(stage: Stage, caller: Role, path: string, query: Query): Promise<Page<unknown>> {
  const items: unknown[] = [];
  for (;;) {
    const response = await stage.call(caller, { method: 'GET', path, query: { ...query, limit } });
    const page = (await response.json()) as Page<unknown>;
    items.push(...page.items);
    if (items.length >= limit || page.next === null) return { items, next: page.next };
    query = { ...query, after: page.next };
  }
}

/** Doubles a cursor for as long as a full page follows it. */
async function findDepth(load: (after: number) => Promise<Page<unknown>>): Promise<number> {
  const start = Number((await load(0)).next);
  let step = 1;
  while ((await load(start + 2 * step)).next !== null) step *= 2;
  return start + step;
}
