/* Which page is where. */
import type { VNode } from 'preact';
import type { Attention } from '../../sdk/protocol/api/overview.js';
import { AuditPage } from './pages/audit.js';
import { CasesPage } from './pages/cases.js';
import { ChannelPage } from './pages/channel/channel.js';
import { SubscriptionPage } from './pages/channel/subscription.js';
import { ChannelsPage } from './pages/channels.js';
import { DeadLettersPage } from './pages/dead-letters.js';
import { ExtensionPage } from './pages/extensions/extension.js';
import { FlowsPage } from './pages/flows/flows.js';
import { MemberPage } from './pages/member/member.js';
import { MembersPage } from './pages/members.js';
import { MessagePage } from './pages/message.js';
import { MessagesPage } from './pages/messages.js';
import { ModerationPage } from './pages/moderation.js';
import { OverviewPage } from './pages/overview/overview.js';
import { ReferencePage } from './pages/reference.js';
import { RequestsPage } from './pages/requests.js';
import { ResourcePage, ResourcesPage } from './pages/resources/resources.js';
import { SendPage } from './pages/send.js';
import { match } from './state/navigation.js';
import { Page } from './ui/page.js';

interface MenuEntry {
  label: string;
  address: string;
  page: () => VNode;
  count?: (attention: Attention) => number;
}

export const menu: MenuEntry[][] = [
  [
    { label: 'Overview', address: '/', page: OverviewPage },
    { label: 'Where is my message?', address: '/messages', page: MessagesPage },
  ],
  [
    { label: 'Moderation', address: '/moderation', page: ModerationPage, count: ({ held }) => held.total },
    { label: 'Requests', address: '/requests', page: RequestsPage, count: ({ requests }) => requests },
    {
      label: 'Dead letters',
      address: '/dead-letters',
      page: DeadLettersPage,
      count: ({ deadLetters, routerDeadLetters }) => deadLetters.total + routerDeadLetters.total,
    },
    { label: 'Cases', address: '/cases', page: CasesPage },
  ],
  [
    { label: 'Channels', address: '/channels', page: ChannelsPage },
    { label: 'Members', address: '/members', page: MembersPage },
    { label: 'Who sends to whom', address: '/flows', page: FlowsPage },
    { label: 'Resources', address: '/resources', page: ResourcesPage },
  ],
  [
    { label: 'Send a message', address: '/send', page: SendPage },
    { label: 'Audit log', address: '/audit', page: AuditPage },
    { label: 'API reference', address: '/reference', page: ReferencePage },
  ],
];

const details: Record<string, (...names: string[]) => VNode> = {
  '/messages/*': (id) => <MessagePage id={id} />,
  '/channels/*': (name) => <ChannelPage name={name} />,
  '/channels/*/subscriptions/*': (channel, member) => <SubscriptionPage channel={channel} member={member} />,
  '/channels/*/extensions/*': (channel, name) => <ExtensionPage channel={channel} name={name} />,
  '/members/*': (name) => <MemberPage name={name} />,
  '/resources/*': (name) => <ResourcePage name={name} />,
};

export function pageAt(path: string): VNode {
  const entry = menu.flat().find(({ address }) => address === path);
  if (entry) return <entry.page />;
  for (const [pattern, page] of Object.entries(details)) {
    const names = match(pattern, path);
    if (names) return page(...names);
  }
  return <Page title="There is no such page" hint={<a href="#/">Go to the overview</a>} />;
}
