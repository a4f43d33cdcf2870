import type { VNode } from 'preact';
import type { Channel } from '../../../sdk/protocol/api/channels.js';
import { type Page as List, Reason } from '../../../sdk/protocol/api/common.js';
import type { Deputy } from '../../../sdk/protocol/api/credentials.js';
import type { Affected, HeldMessage } from '../../../sdk/protocol/api/messages.js';
import { Picker, usePicked } from '../message/picker.js';
import { type Decision, Queue } from '../message/queue.js';
import { path } from '../state/addresses.js';
import { call } from '../state/api.js';
import { liveMs, useLoad } from '../state/loading.js';
import { useViewer } from '../state/viewer.js';
import { ask } from '../ui/dialog.js';
import { Page } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { Paged } from '../ui/table.js';
import { perform } from '../ui/toast.js';
import { counted } from '../ui/wording.js';

export function ModerationPage(): VNode {
  const { attention } = useViewer();
  const channels = attention.data?.held.items ?? [];
  const picked = usePicked(channels);
  const empty = (
    <Empty title="No message awaits a decision">
      {channels.some(({ channel }) => channel !== picked?.channel) ? (
        <a href="#/moderation">Go on to the next channel</a>
      ) : (
        'Messages that are held for approval appear here as they come.'
      )}
    </Empty>
  );
  return (
    <Page
      title="Moderation"
      hint="Held messages, oldest first. A sender's later messages wait behind its held one."
      actions={picked && <Picker concerns={channels} picked={picked} nameOf={({ channel }) => channel} />}
    >
      <div class="card">
        {picked ? (
          <Held channel={picked.channel} empty={empty} />
        ) : (
          <Loaded from={attention}>{() => empty}</Loaded>
        )}
      </div>
    </Page>
  );
}

function Held({ channel, empty }: { channel: string; empty: VNode }): VNode {
  const { name } = useViewer();
  const base = path`/v1/channels/${channel}/held`;
  const described = useLoad<Channel>(path`/v1/channels/${channel}`);
  const deputyships = useLoad<List<Deputy>>(path`/v1/members/${name}/deputyships?limit=1000`);
  const both = { data: deputyships.data && described.data, error: described.error ?? deputyships.error };
  return (
    <Loaded from={both}>
      {({ owner, name: known }) => {
        const moderates =
          owner === name || deputyships.data?.items.some((deputy) => deputy.channel === known);
        return (
          <Paged<HeldMessage> path={base} limit={100} everyMs={liveMs} empty={empty}>
            {(items) => (
              <Queue
                items={items}
                bodies={
                  moderates
                    ? { base }
                    : { withheld: `Only ${owner} and its deputies read and decide these messages.` }
                }
                decisions={moderates ? decisionsAt(base) : []}
                factsOf={({ heldBy, reason }) => ({ 'Held by': heldBy, Reason: reason })}
              />
            )}
          </Paged>
        );
      }}
    </Loaded>
  );
}

function decisionsAt(base: string): Decision[] {
  async function decide(
    verb: string,
    done: string,
    selection: { ids: string[]; reason?: string },
  ): Promise<string> {
    const { count } = await call<Affected>('POST', `${base}/${verb}`, selection);
    const late = selection.ids.length - count;
    return `${done} ${counted(count, 'message')}${late > 0 ? `; ${late} no longer awaited a decision` : ''}`;
  }
  return [
    {
      label: 'Approve',
      key: 'a',
      isPrimary: true,
      make: (ids) => perform(() => decide('approve', 'Approved', { ids })),
    },
    {
      label: 'Reject',
      key: 'r',
      make: (ids) =>
        ask({
          title: `Reject ${counted(ids.length, 'message')}`,
          text: 'The sender is told the reason.',
          schema: Reason,
          verb: 'Reject',
          isDestructive: true,
          run: (reason) => decide('reject', 'Rejected', { ids, ...reason }),
        }),
    },
  ];
}
