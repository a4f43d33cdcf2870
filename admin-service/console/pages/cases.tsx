import type { VNode } from 'preact';
import type { Channel } from '../../../sdk/protocol/api/channels.js';
import type { AwaitedStep, Case } from '../../../sdk/protocol/api/process.js';
import { path } from '../state/addresses.js';
import { liveMs } from '../state/loading.js';
import { Card, Page } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { Paged, PagedTable } from '../ui/table.js';
import { CaseLink, Status, Time } from '../ui/values.js';
import { age } from '../ui/wording.js';

export function CasesPage(): VNode {
  const empty = (
    <div class="card">
      <Empty title="No channel of yours has a process">
        Enable the extension process on a channel to follow its cases here.
      </Empty>
    </div>
  );
  return (
    <Page title="Cases" hint="The open cases of each process, oldest first, and what they wait for.">
      <Paged<Channel> path="/v1/channels?extension=process" limit={10} empty={empty}>
        {(channels) => channels.map(({ name }) => <OpenCases key={name} channel={name} />)}
      </Paged>
    </Page>
  );
}

function OpenCases({ channel }: { channel: string }): VNode {
  return (
    <Card
      title={channel}
      actions={<a href={path`#/channels/${channel}/extensions/process`}>Show the process</a>}
    >
      <PagedTable<Case>
        path={path`/v1/channels/${channel}/cases`}
        limit={25}
        everyMs={liveMs}
        empty={<Empty title="No case is open" />}
        columns={{
          'Correlation id': ({ correlationId }) => <CaseLink id={correlationId} />,
          Started: ({ startedAt }) => <Time at={startedAt} />,
          'Last step': ({ changedAt }) => `${age(changedAt)} ago`,
          'Waiting for': ({ waitingFor }) => waitingFor.map((step) => <Step step={step} />),
        }}
      />
    </Card>
  );
}

function Step({ step: { step, sender, dueAt } }: { step: AwaitedStep }): VNode {
  return (
    <div>
      {step}{' '}
      <span class="muted">
        from {sender ?? 'anyone'}
        {dueAt && (
          <>
            , due <Time at={dueAt} />
          </>
        )}
      </span>{' '}
      {dueAt && Date.parse(dueAt) < Date.now() && <Status is="overdue" />}
    </div>
  );
}
