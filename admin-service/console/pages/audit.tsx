import type { VNode } from 'preact';
import {
  type AuditedAction,
  type AuditEntry,
  AuditQuery,
  type AuditTrail,
} from '../../../sdk/protocol/api/audit.js';
import { Filters, useCriteria } from '../forms/filters.js';
import { path, withQuery } from '../state/addresses.js';
import { download } from '../state/files.js';
import { refresh } from '../state/loading.js';
import { place } from '../state/navigation.js';
import { useStore } from '../state/store.js';
import { useViewer } from '../state/viewer.js';
import { Card, Page, Tabs } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { perform } from '../ui/toast.js';
import { MessageLink, Status, Time } from '../ui/values.js';
import { number } from '../ui/wording.js';

const nothing = <Empty title="No record matches" />;

export function AuditPage(): VNode {
  const { trail } = useStore(place).query;
  return (
    <Page
      title="Audit log"
      hint={
        <>
          Records are chained and signed. Check an export with <code>quayside audit verify</code>.
        </>
      }
    >
      <Tabs
        tabs={{
          Actions: useViewer().seesAll && <Actions />,
          Channels: trail ? <Trail trail={trail} /> : <Trails />,
        }}
      />
    </Page>
  );
}

function Export({ name, address }: { name: string; address: string }): VNode {
  return <button onClick={() => void perform(() => download(`${name}.jsonl`, address))}>Export</button>;
}

const actionKinds = {
  member: 'members',
  action: 'text',
  channel: 'channels',
  outcome: ['succeeded', 'failed', 'unknown'],
  since: 'time',
  until: 'time',
} as const;

function Actions(): VNode {
  return (
    <Card
      title="Administrative actions"
      hint="Newest first"
      actions={<Export name="actions" address="/v1/audit/actions/export" />}
    >
      <Filters kinds={actionKinds} onSearch={refresh} />
      <PagedTable<AuditedAction>
        path={withQuery('/v1/audit/actions', { ...useCriteria(actionKinds), newestFirst: true })}
        limit={25}
        empty={nothing}
        columns={{
          Time: ({ at }) => <Time at={at} />,
          Member: ({ member, actingMember }) =>
            actingMember ? `${actingMember} as ${member ?? ''}` : member,
          Action: ({ action }) => action,
          Details: ({ params, input, address }) => (
            <details class="record">
              <summary>
                {Object.values(params).join(', ') || (typeof input.name === 'string' ? input.name : 'Show')}
              </summary>
              <code>{JSON.stringify({ address, ...params, input }, null, 1)}</code>
            </details>
          ),
          Outcome: ({ outcome, code }) => (
            <>
              <Status is={outcome} /> {code}
            </>
          ),
        }}
      />
    </Card>
  );
}

function Trails(): VNode {
  return (
    <div class="card">
      <PagedTable<AuditTrail>
        path="/v1/audit/trails"
        empty={
          <Empty title="There is no audit trail">
            Enable the extension audit on a channel to record its messages and verdicts.
          </Empty>
        }
        columns={{
          Channel: ({ trail, channel }) => (
            <a href={withQuery('#/audit', { tab: 'Channels', trail, of: channel })}>{channel}</a>
          ),
          Records: ({ records }) => number(records),
          State: ({ destroyed, hold }) => (
            <>
              {destroyed && <Status is="destroyed" />}
              {hold && <Status is="legal hold" />}
            </>
          ),
        }}
      />
    </div>
  );
}

const entryKinds = {
  correlationId: 'text',
  sender: 'members',
  type: 'text',
  status: AuditQuery.properties.status.enum,
  since: 'time',
  until: 'time',
} as const;

function Trail({ trail }: { trail: string }): VNode {
  const base = path`/v1/channels/${trail}/audit`;
  const channel = useStore(place).query.of ?? trail;
  return (
    <Card
      title={`Trail of ${channel}`}
      hint="Oldest first"
      actions={<Export name={channel} address={`${base}/export`} />}
    >
      <Filters kinds={entryKinds} onSearch={refresh} />
      <PagedTable<AuditEntry>
        path={withQuery(base, useCriteria(entryKinds))}
        empty={nothing}
        columns={{
          Time: ({ at, id }) =>
            id ? (
              <MessageLink id={id}>
                <Time at={at} />
              </MessageLink>
            ) : (
              <Time at={at} />
            ),
          Status: ({ status }) => <Status is={status} />,
          Sender: ({ sender }) => sender,
          Type: ({ type }) => type,
          'Correlation id': ({ correlationId }) => correlationId,
          Reason: ({ by, reason }) => [by && `by ${by}`, reason].filter(Boolean).join(': '),
        }}
      />
    </Card>
  );
}
