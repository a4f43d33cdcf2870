import type { VNode } from 'preact';
import type { Attention, Concern } from '../../../../sdk/protocol/api/overview.js';
import { path, subscriptionPage, withQuery } from '../../state/addresses.js';
import { Empty } from '../../ui/states.js';
import { age, counted } from '../../ui/wording.js';

type Kind = Exclude<keyof Attention, 'at' | 'requests' | 'backlogs'>;

const shownOfEach = 5;
const subscription = ({ channel, member = '' }: Concern): string => subscriptionPage(channel, member);

/** The gravest first. */
const kinds: Record<
  Kind,
  { tone: string; label: string; say(concern: Concern): string; address(concern: Concern): string }
> = {
  stalled: {
    tone: 'bad',
    label: 'stalled',
    say: ({ channel, member = '' }) => `${member} is not taking its messages from ${channel}`,
    address: subscription,
  },
  failingWebhooks: {
    tone: 'bad',
    label: 'webhook',
    say: ({ channel, member = '' }) => `The webhook of ${member} for ${channel} is failing`,
    address: subscription,
  },
  deadLetters: {
    tone: 'bad',
    label: 'dead letters',
    say: ({ channel, member = '', count = 0 }) =>
      `${counted(count, 'dead letter')} of ${member} on ${channel}`,
    address: ({ channel, member }) => withQuery('#/dead-letters', { channel, member }),
  },
  routerDeadLetters: {
    tone: 'bad',
    label: 'dead letters',
    say: ({ channel, count = 0 }) => `${counted(count, 'dead letter')} of the router on ${channel}`,
    address: ({ channel }) => withQuery('#/dead-letters', { channel }),
  },
  lapses: {
    tone: 'bad',
    label: 'lapsed',
    say: ({ channel, detail = '' }) => `On ${channel}, ${detail}`,
    address: ({ channel }) => path`#/channels/${channel}?tab=Extensions`,
  },
  held: {
    tone: 'warn',
    label: 'held',
    say: ({ channel, count = 0 }) => `${counted(count, 'message')} awaiting a decision on ${channel}`,
    address: ({ channel }) => withQuery('#/moderation', { channel }),
  },
};

export function AttentionList({
  attention,
  mayBeInDoubt,
}: {
  attention: Attention;
  mayBeInDoubt: boolean;
}): VNode {
  const rows = (Object.keys(kinds) as Kind[]).flatMap((name) => {
    const kind = kinds[name];
    const { items } = attention[name];
    const all = items.map((concern) => (
      <li>
        <span class={`status ${kind.tone}`}>{kind.label}</span>
        <a href={kind.address(concern)}>{kind.say(concern)}</a>
        {concern.since && <small>for {age(concern.since, Date.parse(attention.at))}</small>}
      </li>
    ));
    const more = (
      <li>
        <details>
          <summary>{items.length - shownOfEach} more like these</summary>
          <ul class="attention">{all.slice(shownOfEach)}</ul>
        </details>
      </li>
    );
    return items.length > shownOfEach ? [...all.slice(0, shownOfEach), more] : all;
  });
  if (attention.requests > 0) {
    rows.push(
      <li>
        <span class="status warn">requests</span>
        <a href="#/requests">{counted(attention.requests, 'request')} awaiting your decision</a>
      </li>,
    );
  }
  if (rows.length > 0) return <ul class="attention">{rows}</ul>;
  if (mayBeInDoubt) return <></>;
  return (
    <Empty title="Nothing needs attention">
      No message is held, stalled or dead-lettered, and no request is waiting.
    </Empty>
  );
}
