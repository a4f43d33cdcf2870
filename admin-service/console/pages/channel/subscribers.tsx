import type { VNode } from 'preact';
import Type from 'typebox';
import { type Channel, Right, type Subscription } from '../../../../sdk/protocol/api/channels.js';
import { Identifier } from '../../../../sdk/protocol/api/common.js';
import { path, subscriptionPage, subscriptionPath, withQuery } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { go } from '../../state/navigation.js';
import { ask } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { Paged, Table } from '../../ui/table.js';
import { ChannelLink, MemberLink, Status, Time } from '../../ui/values.js';

export const rightHint = 'The right "use" is to both read and write.';

export function Subscribers({ channel, mayGrant }: { channel: Channel; mayGrant: boolean }): VNode {
  const actions = (
    <>
      <button onClick={() => lookUp(channel)}>Find a subscriber</button>
      {mayGrant && (
        <button class="primary" onClick={() => subscribe(channel)}>
          Subscribe a member
        </button>
      )}
    </>
  );
  return (
    <Card title="Subscriptions" actions={actions}>
      <Paged<Subscription>
        path={path`/v1/channels/${channel.name}/subscriptions`}
        limit={25}
        empty={
          <Empty title="Nobody is subscribed">An owner who wants to read subscribes like anyone else.</Empty>
        }
      >
        {(items) => <SubscriptionTable items={items} by="member" />}
      </Paged>
    </Card>
  );
}

export function SubscriptionTable({ items, by }: { items: Subscription[]; by: 'member' | 'channel' }): VNode {
  return (
    <Table
      items={items}
      columns={{
        Member: by === 'member' && (({ member }) => <MemberLink name={member} />),
        Channel: by === 'channel' && (({ channel }) => <ChannelLink name={channel} />),
        Right: ({ right, through }) => `${right}${through ? `, through ${through.join(', ')}` : ''}`,
        Terms: ({ paused, moderation, right, filter, imposedFilter, fields }) => (
          <>
            {paused && <Status is="paused" />}
            {moderation === 'none' && right !== 'read' && <Status is="standing approval" />}
            {(filter ?? imposedFilter ?? fields) && <Status is="filtered" />}
          </>
        ),
        Since: ({ since }) => <Time at={since} />,
        Actions: ({ channel, member }) => (
          <a
            class="button"
            href={subscriptionPage(channel, member)}
            aria-label={`Details of ${member} on ${channel}`}
          >
            Details
          </a>
        ),
      }}
    />
  );
}

function subscribe({ name, collecting }: Channel): void {
  ask({
    title: `Subscribe a member to ${name}`,
    schema: Type.Object({ member: Identifier, right: Type.With(Right, { description: rightHint }) }),
    initial: { right: collecting ? 'write' : 'read' },
    verb: 'Subscribe',
    async run({ member, right }, force) {
      await call('PUT', withQuery(subscriptionPath(name, member), { force }), { right });
      return `${member} has the right to ${right}`;
    },
  });
}

function lookUp({ name }: Channel): void {
  ask({
    title: 'Find a subscriber',
    schema: Type.Object({ member: Identifier }),
    verb: 'Find',
    async run(wanted) {
      const { member } = await call<Subscription>('GET', subscriptionPath(name, wanted.member));
      go(subscriptionPage(name, member));
    },
  });
}
