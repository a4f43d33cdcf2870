import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Page } from '../../../sdk/protocol/api/common.js';
import { withQuery } from '../state/addresses.js';
import { type Loading, useLoad } from '../state/loading.js';
import { Loaded, Waiting } from './states.js';

/** By heading. A column that is false is left out, and `Actions` is set to the right. */
export type Columns<Item> = Record<string, ((item: Item) => ComponentChildren) | false>;

export function Table<Item>({ items, columns }: { items: Item[]; columns: Columns<Item> }): VNode {
  const shown = Object.entries(columns).flatMap(([name, cell]) => (cell ? [{ name, cell }] : []));
  return (
    <table>
      <thead>
        <tr>
          {shown.map(({ name }) => (
            <th scope="col">{name === 'Actions' ? <span class="unseen">{name}</span> : name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr>
            {shown.map(({ name, cell }) => (
              <td data-label={name}>
                <div class={name === 'Actions' ? 'buttons small' : undefined}>{cell(item)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface PagedProps<Item> {
  path: string;
  limit?: number;
  everyMs?: number;
  empty: VNode;
  children: (items: Item[]) => ComponentChildren;
}

/** One page at a time, so that a list of any length costs the same. */
export function Paged<Item>(props: PagedProps<Item>): VNode {
  return <Pages key={props.path} {...props} />;
}

export function PagedTable<Item>({
  columns,
  ...paging
}: Omit<PagedProps<Item>, 'children'> & { columns: Columns<Item> }): VNode {
  return <Paged<Item> {...paging}>{(items) => <Table items={items} columns={columns} />}</Paged>;
}

function Pages<Item>({ path, limit = 50, everyMs, empty, children }: PagedProps<Item>): VNode {
  const [cursors, setCursors] = useState<(string | undefined)[]>([undefined]);
  const earlier = cursors.slice(0, -1);
  const loading: Loading<Page<Item>> = useLoad(withQuery(path, { limit, after: cursors.at(-1) }), everyMs);
  // A search that has run out of time answers with an empty page, and where to go on.
  const searchFrom = loading.data?.items.length === 0 ? loading.data.next : null;
  useEffect(() => {
    if (searchFrom) setCursors([...earlier, searchFrom]);
  }, [searchFrom]);

  const isSearching = Boolean(
    searchFrom ?? (cursors.length === 1 && cursors[0] && !loading.data && !loading.error),
  );
  const next = loading.data?.next;
  return (
    <>
      {isSearching ? (
        <Waiting text="Searching further back…" />
      ) : (
        <Loaded from={loading}>
          {({ items }) => {
            if (items.length > 0) return children(items);
            return earlier.length > 0 ? <p class="empty">There is no more.</p> : empty;
          }}
        </Loaded>
      )}
      {(earlier.length > 0 || (next && !isSearching)) && (
        <nav class="pager buttons small" aria-label="Pages">
          <span class="muted">Page {cursors.length}</span>
          <button disabled={earlier.length === 0} onClick={() => setCursors(earlier)}>
            Previous
          </button>
          <button disabled={loading.data && !next} onClick={() => next && setCursors([...cursors, next])}>
            Next
          </button>
        </nav>
      )}
    </>
  );
}
