import type { VNode } from 'preact';
import type { Flow, Parties } from '../../../../sdk/protocol/api/overview.js';
import { Filters, useCriteria } from '../../forms/filters.js';
import { type Query, withQuery } from '../../state/addresses.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { Paged, Table } from '../../ui/table.js';
import { ChannelLink } from '../../ui/values.js';
import { number } from '../../ui/wording.js';
import { Picture } from './picture.js';

const kinds = { member: 'members', channel: 'channels' } as const;

export function FlowsPage(): VNode {
  return (
    <Page title="Who sends to whom" hint="The rights on each channel, and the compositions between channels.">
      <div class="card">
        <Filters kinds={kinds} />
        <Flows query={useCriteria(kinds)} />
      </div>
    </Page>
  );
}

export function FlowCard({ query }: { query: Query }): VNode {
  return (
    <Card title="Who sends to whom">
      <Flows query={query} />
    </Card>
  );
}

function Flows({ query }: { query: Query }): VNode {
  const list = ({ total, members }: Parties): string =>
    members.join(', ') + (total > members.length ? ` and ${number(total - members.length)} more` : '');
  // Three columns do not fit, so the style sheet hides the picture.
  const isNarrow = matchMedia('(width < 44rem)').matches;
  return (
    <Paged<Flow>
      path={withQuery('/v1/overview/flows', query)}
      limit={12}
      empty={
        <Empty title="There is nothing to draw">Channels that you own or subscribe to appear here.</Empty>
      }
    >
      {(flows) => (
        <>
          <Picture flows={flows} />
          <details open={isNarrow}>
            <summary>As a table</summary>
            <Table
              items={flows}
              columns={{
                Channel: ({ channel }) => <ChannelLink name={channel} />,
                Senders: ({ senders }) => list(senders),
                Readers: ({ readers }) => list(readers),
                Copies: ({ copies }) =>
                  copies.map(({ from, to, extension }) => (
                    <div>
                      {from} to {to}, by {extension}
                    </div>
                  )),
              }}
            />
          </details>
        </>
      )}
    </Paged>
  );
}
