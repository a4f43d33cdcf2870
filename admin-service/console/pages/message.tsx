import type { VNode } from 'preact';
import { Reason } from '../../../sdk/protocol/api/common.js';
import type { Timeline, TimelineEvent, TrackedMessage } from '../../../sdk/protocol/api/tracking.js';
import { useSearchBox } from '../forms/search-box.js';
import { path, withQuery } from '../state/addresses.js';
import { call } from '../state/api.js';
import { liveMs, useLoad } from '../state/loading.js';
import { useViewer } from '../state/viewer.js';
import { ask } from '../ui/dialog.js';
import { Card, Page } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { CaseLink, ChannelLink, Facts, MemberLink, MessageLink, Status, Time, toneOf } from '../ui/values.js';
import { counted, sentence } from '../ui/wording.js';

type Recipient = TrackedMessage['recipients'][number];

const shownRecipients = 24;

export function MessagePage({ id }: { id: string }): VNode {
  return (
    <Page title="Message" breadcrumbs={[['Where is my message?', '#/messages']]}>
      <MessageTimeline id={id} />
    </Page>
  );
}

/** A message, with its original and its copies. */
export function MessageTimeline({ id }: { id: string }): VNode {
  const timeline = useLoad<Timeline>(path`/v1/messages/${id}/timeline`, liveMs);
  return (
    <Loaded from={timeline}>
      {({ messages, truncated }) => (
        <>
          {messages.map((message) => (
            <MessageCard key={message.id} message={message} />
          ))}
          {truncated && <p class="notice warn">It has more copies than are shown.</p>}
        </>
      )}
    </Loaded>
  );
}

function MessageCard({ message }: { message: TrackedMessage }): VNode {
  const { id, channel, sender, status, type, correlationId, copyOf, recipients, events } = message;
  const [searchBox, search] = useSearchBox('Find a recipient');
  const isWaiting =
    ['held', 'scheduled'].includes(status) || recipients.some((one) => one.status === 'pending');
  const mayWithdraw = useViewer().name === sender && isWaiting;
  const listed = recipients
    .filter(({ member }) => member.toLowerCase().includes(search.toLowerCase()))
    .sort((one, other) => gravityOf(other) - gravityOf(one));
  return (
    <Card
      title={`${copyOf ? 'Copy' : (type ?? 'Message')} on ${channel}`}
      hint={<MessageLink id={id} />}
      actions={mayWithdraw && <button onClick={() => withdraw(id)}>Withdraw</button>}
    >
      <Facts
        facts={{
          Status: <Status is={status} />,
          Sender: <MemberLink name={sender} />,
          'Acting member': message.actingMember,
          Channel: <ChannelLink name={channel} />,
          Sequence: message.sequence,
          'Correlation id': correlationId && <CaseLink id={correlationId} />,
          'Copied by': copyOf && `${copyOf.extension}, from ${copyOf.channel}`,
        }}
      />
      <Events events={events.filter(({ member }) => member === undefined)} />
      {status === 'held' && (
        <p class="notice warn">
          It goes no further until it, and its sender's earlier messages, have been approved.
        </p>
      )}
      {recipients.length > 0 && <h3>{counted(recipients.length, 'recipient')}</h3>}
      {recipients.length > shownRecipients && searchBox}
      <div class="recipients">
        {listed.slice(0, shownRecipients).map((recipient) => (
          <Delivery key={recipient.member} message={message} recipient={recipient} />
        ))}
      </div>
      {listed.length > shownRecipients && (
        <p class="muted">And {listed.length - shownRecipients} more; those with trouble come first.</p>
      )}
    </Card>
  );
}

function gravityOf({ status, attempts }: Recipient): number {
  if (status === 'acknowledged') return 0;
  return toneOf(status) === 'bad' || attempts ? 2 : 1;
}

const explanations: Partial<Record<Recipient['status'], string>> = {
  pending: 'It is waiting to be received.',
  delivered: 'It has been handed over, and is not acknowledged yet.',
};

function Delivery({ message, recipient }: { message: TrackedMessage; recipient: Recipient }): VNode {
  const { member, status, reason, attempts, error } = recipient;
  const events = message.events.filter((event) => event.member === member);
  const isOwn = useViewer().name === member;
  const isTold = events.some(({ event }) => event === status);
  return (
    <div class="recipient" role="group" aria-label={member}>
      <p class="buttons">
        <strong>
          <MemberLink name={member} />
        </strong>
        <Status is={status} />
      </p>
      {events.length > 0 && <Events events={events} />}
      <p class="muted">{explanations[status] ?? (isTold ? null : reason)}</p>
      {attempts ? (
        <Facts
          facts={{
            'Failed attempts': attempts,
            'Last error': error ? (
              <code>{error}</code>
            ) : (
              !isOwn && <span class="muted">Only {member} can see it</span>
            ),
          }}
        />
      ) : null}
      {status === 'dead-lettered' && (
        <a href={withQuery('#/dead-letters', { channel: message.channel, member })}>Go to the dead letter</a>
      )}
    </div>
  );
}

function Events({ events }: { events: TimelineEvent[] }): VNode {
  return (
    <ol class="timeline">
      {events.map(({ at, event, by, reason }) => (
        <li class={toneOf(event)}>
          <span>
            <strong>{sentence(event)}</strong>
            {by && ` by ${by}`}
          </span>
          <Time at={at} />
          {reason && <p>{reason}</p>}
        </li>
      ))}
    </ol>
  );
}

function withdraw(id: string): void {
  ask({
    title: 'Withdraw the message',
    text: 'Those who have not had it yet will not get it.',
    schema: Reason,
    verb: 'Withdraw',
    isDestructive: true,
    run: (reason) => call('POST', path`/v1/messages/${id}/withdraw`, reason),
  });
}
