import type { VNode } from 'preact';
import type { FoundMessage } from '../../../sdk/protocol/api/overview.js';
import { Filters, useCriteria } from '../forms/filters.js';
import { withQuery } from '../state/addresses.js';
import { refresh } from '../state/loading.js';
import { Page } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { CaseLink, ChannelLink, MemberLink, MessageLink, Status, Time } from '../ui/values.js';
import { MessageTimeline } from './message.js';

const kinds = {
  id: 'text',
  correlationId: 'text',
  sender: 'members',
  type: 'text',
  channel: 'channels',
  since: 'time',
  until: 'time',
} as const;

export function MessagesPage(): VNode {
  const { id, ...criteria } = useCriteria(kinds);
  return (
    <Page
      title="Where is my message?"
      hint="Newest first, of those that you may know of. An id finds just that message."
    >
      <div class="card">
        <Filters kinds={kinds} onSearch={refresh} />
      </div>
      {id ? (
        <MessageTimeline id={id} />
      ) : (
        <div class="card">
          <PagedTable<FoundMessage>
            path={withQuery('/v1/messages', criteria)}
            limit={25}
            empty={
              <Empty title="No message was found">
                Type and correlation id must match exactly. Messages are remembered for 30 days.
              </Empty>
            }
            columns={{
              Sent: ({ id, sentAt }) => (
                <MessageLink id={id}>
                  <Time at={sentAt} />
                </MessageLink>
              ),
              Sender: ({ sender }) => <MemberLink name={sender} />,
              Channel: ({ channel, isCopy }) => (
                <>
                  <ChannelLink name={channel} /> {isCopy && <small>copy</small>}
                </>
              ),
              Type: ({ type }) => type,
              'Correlation id': ({ correlationId }) => correlationId && <CaseLink id={correlationId} />,
              Status: ({ status, recipients }) =>
                recipients.length === 0 ? (
                  <Status is={status} />
                ) : (
                  recipients.map((group) => <Status is={group.status} count={group.count} />)
                ),
            }}
          />
        </div>
      )}
    </Page>
  );
}
