import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import Type from 'typebox';
import { type Channel, NewChannel } from '../../../sdk/protocol/api/channels.js';
import type { Request } from '../../../sdk/protocol/api/requests.js';
import { useSearchBox } from '../forms/search-box.js';
import { path, withQuery } from '../state/addresses.js';
import { call } from '../state/api.js';
import { go } from '../state/navigation.js';
import { useViewer } from '../state/viewer.js';
import { ask } from '../ui/dialog.js';
import { Page } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { ChannelLink, MemberLink, Status } from '../ui/values.js';

export function ChannelsPage(): VNode {
  const { name, mayAct } = useViewer();
  const [searchBox, search] = useSearchBox('Search channels');
  const [isOwnOnly, setOwnOnly] = useState(false);
  return (
    <Page
      title="Channels"
      hint="The catalogue. A channel's owner decides who reads and writes."
      actions={
        mayAct && (
          <button class="primary" onClick={create}>
            New channel
          </button>
        )
      }
    >
      <div class="card">
        <div class="buttons">
          {searchBox}
          <label class="check">
            <input type="checkbox" checked={isOwnOnly} onChange={() => setOwnOnly(!isOwnOnly)} />
            Only mine
          </label>
        </div>
        <ChannelTable search={search} owner={isOwnOnly ? name : undefined} />
      </div>
    </Page>
  );
}

export function ChannelTable(criteria: { search?: string; owner?: string }): VNode {
  return (
    <PagedTable<Channel>
      path={withQuery('/v1/channels', { search: criteria.search, owner: criteria.owner })}
      empty={<Empty title={criteria.search ? 'No channel matches' : 'No channels'} />}
      columns={{
        Name: ({ name }) => <ChannelLink name={name} />,
        Description: ({ description }) => description,
        Owner: criteria.owner === undefined && (({ owner }) => <MemberLink name={owner} />),
        Traits: (channel) => <Traits channel={channel} />,
      }}
    />
  );
}

export function Traits({ channel: { predefined, collecting, moderation } }: { channel: Channel }): VNode {
  if (predefined) return <Status is="pre-defined" />;
  return (
    <>
      {moderation === 'owner' && <Status is="moderated" />}
      {collecting && <Status is="collecting" />}
    </>
  );
}

const moderationHint = '`owner` holds each message until it is approved; `none` lets it pass';

function create(): void {
  const { name, description, moderation, collecting } = NewChannel.properties;
  ask({
    title: 'New channel',
    schema: Type.Object({
      name,
      description,
      moderation: Type.With(Type.Enum(moderation.enum), { description: moderationHint }),
      collecting,
    }),
    initial: { moderation: 'owner', collecting: false },
    verb: 'Create',
    async run(channel) {
      const answer = await call<Channel | Request>('POST', '/v1/channels', channel);
      if ('status' in answer) return 'An administrator must approve the channel first';
      go(path`#/channels/${answer.name}`);
      return `Created ${answer.name}`;
    },
  });
}
