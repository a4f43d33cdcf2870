import type { VNode } from 'preact';
import {
  type Channel,
  SubscriptionChange,
  type SubscriptionStatus,
} from '../../../../sdk/protocol/api/channels.js';
import { Reason } from '../../../../sdk/protocol/api/common.js';
import { changesOf, editable } from '../../forms/schema.js';
import { path, subscriptionPath, withQuery } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { liveMs, useLoad } from '../../state/loading.js';
import { go } from '../../state/navigation.js';
import { useViewer } from '../../state/viewer.js';
import { ask } from '../../ui/dialog.js';
import { type Breadcrumb, Card, Page } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Facts, MemberLink, MessageLink, Status, Time } from '../../ui/values.js';
import { duration, number } from '../../ui/wording.js';
import { WebhookCard } from './webhook.js';

export function SubscriptionPage({ channel, member }: { channel: string; member: string }): VNode {
  const viewer = useViewer();
  const loading = useLoad<SubscriptionStatus>(subscriptionPath(channel, member), liveMs);
  const { owner, predefined = true } = useLoad<Channel>(path`/v1/channels/${channel}`).data ?? {};
  const breadcrumbs: Breadcrumb[] = [
    ['Channels', '#/channels'],
    [channel, path`#/channels/${channel}`],
  ];
  return (
    <Page title={`${member} on ${channel}`} breadcrumbs={breadcrumbs}>
      <Loaded from={loading}>
        {(subscription) => {
          const isOwn = subscription.member === viewer.name;
          const terms = [
            ...(owner === viewer.name && !predefined
              ? ['right', 'moderation', 'paused', 'maxAttempts', 'maxBacklog', 'imposedFilter', 'fields']
              : []),
            ...(isOwn ? ['paused', 'maxAttempts', ...(predefined ? [] : ['filter'])] : []),
          ];
          const actions = (
            <>
              {terms.length > 0 && <button onClick={() => change(subscription, terms)}>Change terms</button>}
              {viewer.mayAct && !predefined && (
                <button class="danger" onClick={() => unsubscribe(subscription)}>
                  Unsubscribe
                </button>
              )}
            </>
          );
          return (
            <>
              {subscription.right !== 'write' && <Backlog subscription={subscription} />}
              <Card title="Terms" actions={actions}>
                <Terms subscription={subscription} />
              </Card>
              {isOwn && viewer.mayAct && subscription.right !== 'write' && (
                <WebhookCard channel={subscription.channel} />
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Terms({ subscription }: { subscription: SubscriptionStatus }): VNode {
  const { member, right, through, moderation, paused, maxAttempts, maxBacklog, since } = subscription;
  const asCode = (value: object | null): VNode | null => value && <code>{JSON.stringify(value)}</code>;
  return (
    <Facts
      facts={{
        Member: <MemberLink name={member} />,
        Right: right,
        Through: through?.join(', '),
        Moderation: right !== 'read' && moderation === 'none' && 'standing approval',
        Delivery: paused && <Status is="paused" />,
        'Max attempts': maxAttempts ?? 'No limit',
        'Max backlog': maxBacklog ?? 'No limit',
        Since: <Time at={since} />,
        Filter: asCode(subscription.filter),
        'Imposed filter': asCode(subscription.imposedFilter),
        Fields: subscription.fields?.join(', '),
      }}
    />
  );
}

function Backlog({
  subscription: { channel, member, backlog },
}: {
  subscription: SubscriptionStatus;
}): VNode {
  const { messages, oldestAgeSeconds, stalled, blocking } = backlog;
  const { mayAct } = useViewer();
  const setAside = (id: string): void =>
    ask({
      title: 'Set the first message aside',
      text: 'It becomes a dead letter, so that those behind it flow.',
      schema: Reason,
      verb: 'Set aside',
      run: (reason) => call('POST', `${subscriptionPath(channel, member)}/set-aside`, { id, ...reason }),
    });
  const actions = (
    <>
      <a class="button" href={withQuery('#/dead-letters', { channel, member })}>
        Dead letters
      </a>
      {mayAct && blocking && <button onClick={() => setAside(blocking.id)}>Set the first aside</button>}
    </>
  );
  return (
    <Card title="Backlog" actions={actions}>
      {blocking ? (
        <Facts
          facts={{
            Messages: number(messages),
            Age: (
              <>
                {duration(oldestAgeSeconds ?? 0)} {stalled && <Status is="stalled" />}
              </>
            ),
            First: <MessageLink id={blocking.id} />,
            'Failed attempts': blocking.attempts,
            'Last error': blocking.error && <code>{blocking.error}</code>,
          }}
        />
      ) : (
        <Empty title="Nothing is waiting" />
      )}
    </Card>
  );
}

function change(subscription: SubscriptionStatus, terms: string[]): void {
  const offered = Object.entries(SubscriptionChange.properties).filter(([name]) => terms.includes(name));
  const schema = { properties: Object.fromEntries(offered), required: ['right', 'moderation'] };
  const initial = editable(schema, subscription);
  const address = subscriptionPath(subscription.channel, subscription.member);
  ask({
    title: 'Change terms',
    schema,
    initial,
    verb: 'Save',
    async run(values, force) {
      const changes = changesOf(initial, values);
      // With no terms at all, the call would mean "subscribe".
      if (Object.keys(changes).length > 0) await call('PUT', withQuery(address, { force }), changes);
      return 'The terms are in force';
    },
  });
}

function unsubscribe({ channel, member }: SubscriptionStatus): void {
  ask({
    title: `Unsubscribe ${member}`,
    text: `It loses its right on ${channel} at once.`,
    verb: 'Unsubscribe',
    isDestructive: true,
    async run(_values, force) {
      await call('DELETE', withQuery(subscriptionPath(channel, member), { force }));
      go(path`#/channels/${channel}`);
      return `${member} is unsubscribed`;
    },
  });
}
