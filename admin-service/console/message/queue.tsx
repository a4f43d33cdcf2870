/* Messages that wait for a person: a list, the chosen one beside it, and decisions by key or in bulk. */
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Description } from '../../../sdk/protocol/api/messages.js';
import { useLoad } from '../state/loading.js';
import { Loaded } from '../ui/states.js';
import { age } from '../ui/wording.js';
import { Contents } from './contents.js';
import { withVisibleControls } from './layout.js';

export interface Decision {
  label: string;
  /** The key that makes it. */
  key: string;
  isPrimary?: boolean;
  make(ids: string[]): Promise<void> | void;
}

interface QueueProps<Item> {
  items: Item[];
  /** Where each is, with its body; or why the caller does not get bodies. */
  bodies: { base: string } | { withheld: string };
  decisions: Decision[];
  factsOf: (item: Item) => Record<string, ComponentChildren>;
}

export function Queue<Item extends Description>({
  items,
  bodies,
  decisions,
  factsOf,
}: QueueProps<Item>): VNode {
  const [chosenId, choose] = useState<string>();
  const [tickedIds, setTicked] = useState<string[]>([]);
  // The choice follows its message while others come and go. Once that has gone, the one in its place is next.
  const place = useRef(0);
  const found = items.findIndex(({ id }) => id === chosenId);
  place.current = found >= 0 ? found : Math.min(place.current, items.length - 1);
  const chosen = items[place.current];
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => choose(chosen?.id), [chosen?.id]);

  const whole = useLoad<Item>(
    chosen && 'base' in bodies ? `${bodies.base}/${encodeURIComponent(chosen.id)}?base64=true` : undefined,
  );
  const shown = 'base' in bodies ? whole : { data: chosen };
  const ticked = items.filter(({ id }) => tickedIds.includes(id)).map(({ id }) => id);
  const toggle = (id: string): void =>
    setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id]);

  const isDeciding = useRef(false);
  async function decide(decision: Decision): Promise<void> {
    // Unless some are ticked, a decision is about the message on the screen, and never one that is still loading.
    const ids = ticked.length > 0 ? ticked : shown.data ? [shown.data.id] : [];
    if (ids.length === 0 || isDeciding.current) return;
    isDeciding.current = true;
    await decision.make(ids);
    isDeciding.current = false;
  }
  const move = (step: number): void => {
    const next = place.current + step;
    choose(items[next]?.id ?? chosenId);
    list.current?.children[next]?.querySelector('button')?.focus();
  };
  useKeys((key, isRepeat) => {
    if (key === 'j' || key === 'k') move(key === 'j' ? 1 : -1);
    if (isRepeat) return;
    if (key === 'x' && chosen && decisions.length > 0) toggle(chosen.id);
    for (const decision of decisions) if (decision.key === key) void decide(decision);
  });

  return (
    <div class="queue">
      {decisions.length > 0 && (
        <div class="buttons bar">
          <label class="check">
            <input
              type="checkbox"
              checked={ticked.length === items.length}
              onChange={(event) => setTicked(event.currentTarget.checked ? items.map(({ id }) => id) : [])}
            />
            Select all {items.length}
          </label>
          <span class="muted keys">
            <kbd>j</kbd> next <kbd>k</kbd> previous <kbd>x</kbd> select
          </span>
          {decisions.map((decision) => (
            <button
              class={decision.isPrimary ? 'primary' : undefined}
              aria-keyshortcuts={decision.key}
              onClick={() => void decide(decision)}
            >
              {decision.label}
              {ticked.length > 0 && ` ${ticked.length} selected`}
              <kbd aria-hidden>{decision.key}</kbd>
            </button>
          ))}
        </div>
      )}
      <ul ref={list} aria-label="Messages">
        {items.map(({ id, sender, type, correlationId, sentAt }) => (
          <li key={id} class={id === chosen?.id ? 'chosen' : undefined}>
            {decisions.length > 0 && (
              <input
                type="checkbox"
                aria-label={`Select ${correlationId ?? id}`}
                checked={ticked.includes(id)}
                onChange={() => toggle(id)}
              />
            )}
            <button aria-current={id === chosen?.id} onClick={() => choose(id)}>
              <strong>{withVisibleControls(correlationId ?? type ?? 'Message')}</strong>
              <small>{age(sentAt)} ago</small>
              <small>
                {withVisibleControls([sender, correlationId && type].filter(Boolean).join(' · '))}
              </small>
            </button>
          </li>
        ))}
      </ul>
      <section class="stack" aria-label="Chosen message">
        <Loaded from={shown}>
          {(message) => (
            <>
              <h2>{withVisibleControls(message.type ?? 'Message without a type')}</h2>
              <Contents
                key={message.id}
                message={message}
                facts={factsOf(message)}
                withheld={'withheld' in bodies ? bodies.withheld : undefined}
              />
            </>
          )}
        </Loaded>
      </section>
    </div>
  );
}

/** Plain keys, except while something is being typed or asked. */
function useKeys(onKey: (key: string, isRepeat: boolean) => void): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      const isBusy = (event.target as Element).closest(
        'dialog, select, textarea, input:not([type=checkbox])',
      );
      if (isBusy || event.ctrlKey || event.metaKey || event.altKey || !/^[a-z]$/.test(event.key)) return;
      event.preventDefault();
      onKey(event.key, event.repeat);
    };
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  });
}
