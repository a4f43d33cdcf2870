import type { VNode } from 'preact';
import type { Page as List } from '../../../../sdk/protocol/api/common.js';
import type { TransactionState } from '../../../../sdk/protocol/api/transactions.js';
import { subscriptionPage } from '../../state/addresses.js';
import { liveMs, useLoad } from '../../state/loading.js';
import { useStore } from '../../state/store.js';
import { useViewer } from '../../state/viewer.js';
import { Card, Page } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { ChannelLink } from '../../ui/values.js';
import { age, counted, duration, number } from '../../ui/wording.js';
import { AttentionList } from './attention.js';
import { Chart } from './chart.js';
import { backlogAges, type Point, useRates } from './series.js';
import { InDoubt } from './transactions.js';

export function OverviewPage(): VNode {
  const { attention, seesAll } = useViewer();
  const rates = useRates();
  const transactions = useLoad<List<TransactionState>>('/v1/transactions?inDoubt=true&limit=20', liveMs);
  const inDoubt = transactions.data?.items ?? [];
  const backlogs = attention.data?.backlogs;
  return (
    <Page
      title="Overview"
      hint={
        seesAll
          ? 'All channels, over the last ten minutes'
          : 'Your channels and your own messages, over the last ten minutes'
      }
    >
      <div class="columns charts">
        <Card title="Messages a second">
          <Loaded from={rates}>{(points) => <RateChart points={points} />}</Loaded>
        </Card>
        <Card title="Backlog age">
          <BacklogChart />
        </Card>
      </div>
      <Card title="Needs attention">
        <Loaded from={{ ...attention, error: attention.error ?? transactions.error }}>
          {(data) => (
            <AttentionList attention={data} mayBeInDoubt={!transactions.data || inDoubt.length > 0} />
          )}
        </Loaded>
        {inDoubt.length > 0 && <InDoubt transactions={inDoubt} />}
      </Card>
      {backlogs && backlogs.total > 0 && (
        <Card
          title="Oldest backlogs"
          hint={`${counted(backlogs.total, 'subscription')} with undelivered messages`}
        >
          <Table
            items={backlogs.items.slice(0, 5)}
            columns={{
              Subscriber: ({ channel, member = '' }) => (
                <a href={subscriptionPage(channel, member)}>{member}</a>
              ),
              Channel: ({ channel }) => <ChannelLink name={channel} />,
              Age: ({ since = '' }) => age(since, Date.parse(attention.data?.at ?? '')),
            }}
          />
        </Card>
      )}
    </Page>
  );
}

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 2 });

function RateChart({ points }: { points: Point[] }): VNode {
  const lastMinute = points.slice(-12);
  const rate = number(
    lastMinute.reduce((sum, [, published = 0]) => sum + published, 0) / (lastMinute.length || 1),
  );
  return (
    <>
      <p class="figure">
        <strong>{rate}</strong> published, on average over the last minute
      </p>
      <Chart
        summary={`Chart of the rates; lately ${rate} messages a second were published`}
        lines={{ published: 'accent', held: 'warn', rejected: 'bad' }}
        points={points}
        format={(value) => compact.format(value)}
      />
    </>
  );
}

const hour = 3600;
const ageSteps = [
  5,
  15,
  30,
  60,
  120,
  300,
  900,
  1800,
  ...[1, 2, 6, 12, 24, 120, 720, 8760].map((hours) => hours * hour),
];

function BacklogChart(): VNode {
  const points = useStore(backlogAges);
  const [, seconds] = points.at(-1) ?? [];
  const present = seconds === undefined ? '…' : duration(seconds);
  return (
    <>
      <p class="figure">
        <strong>{present}</strong> for the oldest undelivered message
      </p>
      <Chart
        summary={`Chart of the backlog's age; it is now ${present}`}
        lines={{ 'since you opened the console': 'accent' }}
        points={points}
        steps={ageSteps}
        format={(value) => duration(value).replace(/ (min|\w)\w*/, ' $1')}
      />
    </>
  );
}
