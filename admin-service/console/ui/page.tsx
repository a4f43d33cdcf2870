import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { place } from '../state/navigation.js';
import { useStore } from '../state/store.js';

interface Part {
  title: string;
  hint?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export type Breadcrumb = readonly [label: string, address: string];

export function Page({
  title,
  hint,
  actions,
  breadcrumbs,
  children,
}: Part & { breadcrumbs?: Breadcrumb[] }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Quayside`;
    // As after a real page load, the keyboard and a screen reader start at the top.
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          {breadcrumbs && (
            <nav class="breadcrumbs" aria-label="Breadcrumb">
              {breadcrumbs.map(([label, address]) => (
                <a href={address}>{label}</a>
              ))}
            </nav>
          )}
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          {hint && <p class="muted">{hint}</p>}
        </div>
        {actions && <div class="buttons">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export function Card({ title, hint, actions, children }: Part): VNode {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <div>
          <h2 id={id}>{title}</h2>
          {hint && <p class="muted">{hint}</p>}
        </div>
        {actions && <div class="buttons">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

/** Shows the tab that the address names, or else the first. */
export function Tabs({ tabs }: { tabs: Record<string, VNode | false> }): VNode {
  const { path, query } = useStore(place);
  const names = Object.keys(tabs).filter((name) => tabs[name]);
  const current = names.find((name) => name === query.tab) ?? names[0] ?? '';
  return (
    <>
      {names.length > 1 && (
        <nav class="tabs" aria-label="Sections">
          {names.map((name) => (
            <a href={`#${path}?tab=${encodeURIComponent(name)}`} aria-current={name === current && 'page'}>
              {name}
            </a>
          ))}
        </nav>
      )}
      <div class="stack" key={current}>
        {tabs[current]}
      </div>
    </>
  );
}
