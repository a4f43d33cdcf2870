import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef, useState } from 'preact/hooks';
import type { Member } from '../../sdk/protocol/api/members.js';
import type { Attention } from '../../sdk/protocol/api/overview.js';
import icon from './icon.svg';
import { Entrance } from './pages/entrance.js';
import { useBacklogSampling } from './pages/overview/series.js';
import { menu, pageAt } from './site.js';
import { path } from './state/addresses.js';
import { call, token } from './state/api.js';
import { liveMs, useLoad } from './state/loading.js';
import { go, place } from './state/navigation.js';
import { useStore } from './state/store.js';
import { useViewer, ViewerContext, viewerOf } from './state/viewer.js';
import { Dialog } from './ui/dialog.js';
import { Loaded, Problem } from './ui/states.js';
import { perform, Toast } from './ui/toast.js';
import { number } from './ui/wording.js';

export function Application(): VNode {
  const session = useStore(token);
  return (
    <>
      {session ? <Console key={session} /> : <Entrance />}
      <Toast />
    </>
  );
}

function Console(): VNode {
  const member = useLoad<Member>('/v1/sessions/current');
  const attention = useLoad<Attention>('/v1/overview/attention', liveMs);
  useBacklogSampling(attention.data);
  const { path: current } = useStore(place);
  const main = useRef<HTMLElement>(null);
  if (!member.data) {
    return (
      <main class="entrance">
        <Loaded from={member}>{() => null}</Loaded>
      </main>
    );
  }
  return (
    <ViewerContext.Provider value={viewerOf(member.data, attention)}>
      <div class="frame">
        <Sidebar current={current} onSkip={() => main.current?.focus()} />
        <main class="stack" ref={main} tabIndex={-1}>
          <Guarded key={current} current={current} />
        </main>
      </div>
      <Dialog />
    </ViewerContext.Provider>
  );
}

/** A fault in one page leaves the menu working. */
function Guarded({ current }: { current: string }): VNode {
  const [error] = useErrorBoundary() as [unknown, unknown];
  return error ? <Problem error={error} /> : pageAt(current);
}

function Sidebar({ current, onSkip }: { current: string; onSkip: () => void }): VNode {
  const { name, role, attention } = useViewer();
  const [isOpen, setOpen] = useState(false);
  useEffect(() => place.subscribe(() => setOpen(false)), []);
  const section = `/${current.split('/')[1] ?? ''}`;

  async function logOut(): Promise<void> {
    try {
      await call('DELETE', '/v1/sessions/current');
    } finally {
      token.set(null);
      go('#/');
    }
  }

  return (
    <header class={isOpen ? 'sidebar open' : 'sidebar'}>
      <button class="skip" onClick={onSkip}>
        Skip to content
      </button>
      <a class="brand" href="#/">
        <img src={icon} alt="" />
        Quayside
      </a>
      <button class="menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        Menu
      </button>
      <nav aria-label="Main">
        {menu.map((group) => (
          <ul>
            {group.map(({ label, address, count }) => {
              const waiting = attention.data && count?.(attention.data);
              return (
                <li>
                  <a href={`#${address}`} aria-current={address === section && 'page'}>
                    {label} {waiting ? <span class="count">{number(waiting)}</span> : null}
                  </a>
                </li>
              );
            })}
          </ul>
        ))}
      </nav>
      <div class="account buttons small">
        <a href={path`#/members/${name}`}>{name}</a>
        <small>{role}</small>
        <button onClick={() => void perform(logOut)}>Log out</button>
      </div>
    </header>
  );
}
