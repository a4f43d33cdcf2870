import type { VNode } from 'preact';
import {
  type Channel,
  type SubscriptionStatus,
  SubscriptionRequest,
} from '../../../../sdk/protocol/api/channels.js';
import { hasCode } from '../../../../sdk/protocol/errors.js';
import { path, subscriptionPath, withQuery } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { useLoad } from '../../state/loading.js';
import { useViewer } from '../../state/viewer.js';
import { ask } from '../../ui/dialog.js';
import { Card, Page, Tabs } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Facts, MemberLink, Time } from '../../ui/values.js';
import { Traits } from '../channels.js';
import { Chain } from '../extensions/chain.js';
import { FlowCard } from '../flows/flows.js';
import { Deputies } from './deputies.js';
import { Settings } from './settings.js';
import { rightHint, Subscribers, SubscriptionTable } from './subscribers.js';

export function ChannelPage({ name }: { name: string }): VNode {
  const viewer = useViewer();
  const loading = useLoad<Channel>(path`/v1/channels/${name}`);
  const actions = (
    <>
      <a class="button" href={withQuery('#/messages', { channel: name })}>
        Messages
      </a>
      {viewer.mayAct && (
        <a class="button" href={withQuery('#/send', { channel: name })}>
          Send a message
        </a>
      )}
    </>
  );
  return (
    <Page
      title={name}
      hint={loading.data?.description}
      breadcrumbs={[['Channels', '#/channels']]}
      actions={loading.data && actions}
    >
      <Loaded from={loading}>
        {(channel) => {
          const isOwner = channel.owner === viewer.name;
          const oversees = isOwner || viewer.seesAll;
          const isOrdinary = !channel.predefined;
          return (
            <>
              <Facts
                facts={{
                  Owner: <MemberLink name={channel.owner} />,
                  Created: <Time at={channel.createdAt} />,
                  Traits: (channel.predefined || channel.collecting || channel.moderation === 'owner') && (
                    <Traits channel={channel} />
                  ),
                }}
              />
              <Tabs
                tabs={{
                  Rights: oversees ? (
                    <>
                      <Subscribers channel={channel} mayGrant={isOwner && isOrdinary} />
                      {isOrdinary && <FlowCard query={{ channel: name }} />}
                    </>
                  ) : (
                    isOrdinary && <OwnRight channel={channel} />
                  ),
                  Extensions: oversees && (isOrdinary || name.startsWith('@')) && (
                    <Chain channel={channel.name} isOwner={isOwner} />
                  ),
                  Deputies: oversees && isOrdinary && <Deputies channel={channel.name} isOwner={isOwner} />,
                  Settings: oversees && isOrdinary && <Settings channel={channel} isOwner={isOwner} />,
                }}
              />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function OwnRight({ channel }: { channel: Channel }): VNode {
  const own = useLoad<SubscriptionStatus>(subscriptionPath(channel.name, useViewer().name));
  const request = (): void =>
    ask({
      title: `Ask for a right on ${channel.name}`,
      text: rightHint,
      schema: SubscriptionRequest,
      initial: { right: channel.collecting ? 'write' : 'read' },
      verb: 'Ask',
      async run(wish) {
        await call('POST', path`/v1/channels/${channel.name}/requests`, wish);
        return `${channel.owner} will decide on your request`;
      },
    });
  return (
    <Card
      title="Your right"
      actions={
        <button class="primary" onClick={request}>
          Ask for a right
        </button>
      }
    >
      {hasCode(own.error, 'not_found') ? (
        <Empty title="You are not subscribed">Ask {channel.owner} for the right to read or write.</Empty>
      ) : (
        <Loaded from={own}>
          {(subscription) => <SubscriptionTable items={[subscription]} by="channel" />}
        </Loaded>
      )}
    </Card>
  );
}
