import type { ComponentChildren, VNode } from 'preact';
import { path } from '../state/addresses.js';

const tones = {
  good: 'published acknowledged approved active passed succeeded completed met on',
  warn: 'held pending invited paused scheduled queued changed redriven unknown',
  bad: 'rejected dead-lettered failed lost stalled failing stopped lapsed revoked overdue unavailable',
};

export function toneOf(status: string): string {
  return Object.entries(tones).find(([, words]) => words.split(' ').includes(status))?.[0] ?? 'plain';
}

export function Status({ is, count }: { is: string; count?: number }): VNode {
  return <span class={`status ${toneOf(is)}`}>{count === undefined ? is : `${count} ${is}`}</span>;
}

const times = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'medium' });

/** In the browser's time zone. */
export function Time({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={at}>
      {times.format(new Date(at))}
    </time>
  );
}

export function MemberLink({ name }: { name: string }): VNode {
  return <a href={path`#/members/${name}`}>{name}</a>;
}

export function ChannelLink({ name }: { name: string }): VNode {
  return <a href={path`#/channels/${name}`}>{name}</a>;
}

export function MessageLink({ id, children }: { id: string; children?: ComponentChildren }): VNode {
  return <a href={path`#/messages/${id}`}>{children ?? <code>{id}</code>}</a>;
}

export function CaseLink({ id }: { id: string }): VNode {
  return <a href={path`#/messages?correlationId=${id}`}>{id}</a>;
}

/** Leaves out those that have no value. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value === 0 || value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
