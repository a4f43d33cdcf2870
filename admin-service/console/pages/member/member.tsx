import type { VNode } from 'preact';
import type { Subscription } from '../../../../sdk/protocol/api/channels.js';
import type { Member } from '../../../../sdk/protocol/api/members.js';
import { mailboxName } from '../../../../sdk/protocol/text.js';
import { path, withQuery } from '../../state/addresses.js';
import { useLoad } from '../../state/loading.js';
import { useViewer } from '../../state/viewer.js';
import { Card, Page, Tabs } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Paged } from '../../ui/table.js';
import { Facts, Status, Time } from '../../ui/values.js';
import { SubscriptionTable } from '../channel/subscribers.js';
import { ChannelTable } from '../channels.js';
import { Chain } from '../extensions/chain.js';
import { FlowCard } from '../flows/flows.js';
import { changePassword, changeQuotas, changeRole, invite, quotaFacts, unregister } from './actions.js';
import { Credentials } from './credentials.js';
import { Keys } from './keys.js';

export function MemberPage({ name }: { name: string }): VNode {
  const viewer = useViewer();
  const loading = useLoad<Member>(path`/v1/members/${name}`);
  const actions = (
    <a class="button" href={withQuery('#/messages', { sender: name })}>
      Messages sent
    </a>
  );
  return (
    <Page title={name} breadcrumbs={[['Members', '#/members']]} actions={loading.data && actions}>
      <Loaded from={loading}>
        {(member) => {
          const isSelf = member.name === viewer.name;
          const oversees = isSelf || viewer.seesAll;
          return (
            <>
              <Facts
                facts={{
                  Role: member.role,
                  Status: <Status is={member.status} />,
                  Registered: <Time at={member.registeredAt} />,
                }}
              />
              <Tabs
                tabs={{
                  Rights: (
                    <>
                      <Card title="Owns">
                        <ChannelTable owner={name} />
                      </Card>
                      {oversees && <Subscriptions member={name} />}
                      <FlowCard query={{ member: name }} />
                    </>
                  ),
                  Credentials: oversees && <Credentials member={member} isSelf={isSelf} />,
                  'Public keys': <Keys member={name} isSelf={isSelf} />,
                  'Mailbox extensions': oversees && (
                    <Chain channel={mailboxName(member.name)} isOwner={isSelf && viewer.mayAct} />
                  ),
                  Account: oversees && <Account member={member} isSelf={isSelf} />,
                }}
              />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Subscriptions({ member }: { member: string }): VNode {
  return (
    <Card title="Subscriptions">
      <Paged<Subscription>
        path={path`/v1/members/${member}/subscriptions`}
        limit={25}
        empty={<Empty title="No subscriptions" />}
      >
        {(items) => <SubscriptionTable items={items} by="channel" />}
      </Paged>
    </Card>
  );
}

function Account({ member, isSelf }: { member: Member; isSelf: boolean }): VNode {
  const { isAdministrator, mayAct } = useViewer();
  const actions = (
    <>
      {isSelf && <button onClick={() => changePassword(member)}>Change password</button>}
      {isAdministrator && <button onClick={() => changeRole(member)}>Change role</button>}
      {isAdministrator && <button onClick={() => changeQuotas(member)}>Change quotas</button>}
      {isAdministrator && !isSelf && <button onClick={() => invite(member)}>Invite again</button>}
      {mayAct && (
        <button class="danger" onClick={() => unregister(member)}>
          Unregister
        </button>
      )}
    </>
  );
  return (
    <Card title="Account" actions={actions}>
      {member.quotas && <Facts facts={quotaFacts(member.quotas)} />}
    </Card>
  );
}
