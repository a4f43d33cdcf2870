import type { VNode } from 'preact';
import { Justification } from '../../../sdk/protocol/api/audit.js';
import type { Channel } from '../../../sdk/protocol/api/channels.js';
import type { Affected, DeadLetter } from '../../../sdk/protocol/api/messages.js';
import type { Concern } from '../../../sdk/protocol/api/overview.js';
import type { Rerouted, RouterDeadLetter } from '../../../sdk/protocol/api/router.js';
import { Picker, usePicked } from '../message/picker.js';
import { type Decision, Queue } from '../message/queue.js';
import { path, subscriptionPath } from '../state/addresses.js';
import { call } from '../state/api.js';
import { liveMs, useLoad } from '../state/loading.js';
import { useViewer } from '../state/viewer.js';
import { ask } from '../ui/dialog.js';
import { Page } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { Paged } from '../ui/table.js';
import { perform } from '../ui/toast.js';
import { Time } from '../ui/values.js';
import { counted } from '../ui/wording.js';

/** A subscription's, or a router's. */
type Letter = RouterDeadLetter | DeadLetter;

const empty = (
  <Empty title="There are no dead letters">
    A message that its recipient rejects, or fails on too often, waits here.
  </Empty>
);

function baseOf({ channel, member }: Concern): string {
  return `${member === undefined ? path`/v1/channels/${channel}/router` : subscriptionPath(channel, member)}/dead-letters`;
}

export function DeadLettersPage(): VNode {
  const { attention, mayAct } = useViewer();
  const queues = [
    ...(attention.data?.deadLetters.items ?? []),
    ...(attention.data?.routerDeadLetters.items ?? []),
  ];
  const picked = usePicked(queues);
  const nameOf = ({ channel, member = 'The router' }: Concern): string => `${member} on ${channel}`;
  const count = queues.find((queue) => picked && nameOf(queue) === nameOf(picked))?.count ?? 0;
  return (
    <Page
      title="Dead letters"
      hint="Mend the cause, then redrive: the message is delivered again, to that recipient alone."
      actions={
        picked && (
          <>
            <Picker concerns={queues} picked={picked} nameOf={nameOf} />
            {mayAct && count > 1 && <button onClick={() => redriveAll(picked, count)}>Redrive all</button>}
          </>
        )
      }
    >
      <div class="card">
        {picked ? <Letters queue={picked} /> : <Loaded from={attention}>{() => empty}</Loaded>}
      </div>
    </Page>
  );
}

function Letters({ queue }: { queue: Concern }): VNode {
  const { name, mayAct } = useViewer();
  const base = baseOf(queue);
  const channel = useLoad<Channel>(path`/v1/channels/${queue.channel}`);
  return (
    <Loaded from={channel}>
      {({ owner }) => {
        const reader = queue.member ?? owner;
        return (
          <Paged<Letter> path={base} limit={100} everyMs={liveMs} empty={empty}>
            {(items) => (
              <Queue
                items={items}
                bodies={
                  reader === name ? { base } : { withheld: `Only ${reader} can read this dead letter.` }
                }
                decisions={mayAct ? decisionsAt(base) : []}
                factsOf={(letter) => ({
                  'Dead-lettered': <Time at={letter.deadLetteredAt} />,
                  Reason: letter.reason,
                  ...('attempts' in letter
                    ? {
                        'Failed attempts': letter.attempts || null,
                        'Last error': letter.error && <code>{letter.error}</code>,
                      }
                    : {
                        'Routed to': letter.routedTo.join(', '),
                        'Kept until': <Time at={letter.keptUntil} />,
                      }),
                })}
              />
            )}
          </Paged>
        );
      }}
    </Loaded>
  );
}

async function redrive(base: string, selection: object): Promise<string> {
  const { count, remaining } = await call<Affected & Partial<Rerouted>>('POST', `${base}/redrive`, selection);
  return `Redrove ${counted(count, 'dead letter')}${remaining ? `; ${remaining} still cannot be routed` : ''}`;
}

function redriveAll(queue: Concern, count: number): void {
  ask({
    title: `Redrive all ${counted(count, 'dead letter')}`,
    verb: 'Redrive',
    run: () => redrive(baseOf(queue), { all: true }),
  });
}

function decisionsAt(base: string): Decision[] {
  return [
    { label: 'Redrive', key: 'r', isPrimary: true, make: (ids) => perform(() => redrive(base, { ids })) },
    {
      label: 'Discard',
      key: 'd',
      make: (ids) =>
        ask({
          title: `Discard ${counted(ids.length, 'dead letter')}`,
          text: 'This cannot be undone. The sender is told the reason.',
          schema: Justification,
          verb: 'Discard',
          isDestructive: true,
          async run(reason) {
            const { count } = await call<Affected>('POST', `${base}/discard`, { ids, ...reason });
            return `Discarded ${counted(count, 'dead letter')}`;
          },
        }),
    },
  ];
}
