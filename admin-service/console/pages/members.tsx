import type { VNode } from 'preact';
import type { Alliance } from '../../../sdk/protocol/api/alliances.js';
import * as api from '../../../sdk/protocol/api/members.js';
import { useSearchBox } from '../forms/search-box.js';
import { withQuery } from '../state/addresses.js';
import { call } from '../state/api.js';
import { useLoad } from '../state/loading.js';
import { useViewer } from '../state/viewer.js';
import { ask } from '../ui/dialog.js';
import { Card, Page, Tabs } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { Facts, MemberLink, Status, Time } from '../ui/values.js';
import { quotaFacts, register } from './member/actions.js';

export function MembersPage(): VNode {
  const { isAdministrator } = useViewer();
  return (
    <Page
      title="Members"
      actions={
        isAdministrator && (
          <button class="primary" onClick={register}>
            Register a member
          </button>
        )
      }
    >
      <Tabs tabs={{ Members: <Members />, Alliances: <Alliances />, Policy: <Policy /> }} />
    </Page>
  );
}

function Members(): VNode {
  const [searchBox, search] = useSearchBox('Search members');
  return (
    <div class="card">
      {searchBox}
      <PagedTable<api.Member>
        path={withQuery('/v1/members', { search })}
        empty={<Empty title="No member matches" />}
        columns={{
          Name: ({ name }) => <MemberLink name={name} />,
          Role: ({ role }) => role,
          Status: ({ status }) => <Status is={status} />,
          Registered: ({ registeredAt }) => <Time at={registeredAt} />,
        }}
      />
    </div>
  );
}

function Alliances(): VNode {
  return (
    <div class="card">
      <PagedTable<Alliance>
        path="/v1/alliances"
        empty={
          <Empty title="There are no alliances">
            Members who found one are subscribed, addressed and able to send as one.
          </Empty>
        }
        columns={{
          Name: ({ name }) => name,
          Description: ({ description }) => description,
          Leader: ({ leader }) => <MemberLink name={leader} />,
          Allies: ({ allies }) => allies.join(', '),
        }}
      />
    </div>
  );
}

function Policy(): VNode {
  const policy = useLoad<api.Policy>('/v1/policy');
  const change = ({ channelApproval, quotas }: api.Policy): void =>
    ask({
      title: 'Change the policy',
      schema: api.Policy,
      initial: { channelApproval, quotas },
      verb: 'Save',
      run: (changed) => call('PUT', '/v1/policy', changed),
    });
  const { isAdministrator } = useViewer();
  return (
    <Loaded from={policy}>
      {(data) => (
        <Card
          title="Policy"
          hint="It applies to every member that has no quotas of its own."
          actions={isAdministrator && <button onClick={() => change(data)}>Change the policy</button>}
        >
          <Facts
            facts={{
              'Channel approval': data.channelApproval ? 'By an administrator' : 'Not needed',
              ...quotaFacts(data.quotas),
            }}
          />
        </Card>
      )}
    </Loaded>
  );
}
