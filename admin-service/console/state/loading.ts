import { useEffect, useRef, useState } from 'preact/hooks';
import { isRetryable } from '../../../sdk/protocol/errors.js';
import { call } from './api.js';
import { Store, useStore } from './store.js';

/** How often the things that change by themselves are loaded again. */
export const liveMs = 5000;

const revision = new Store(0);

/** Loads everything on the screen again. */
export function refresh(): void {
  revision.set(revision.value + 1);
}

export interface Loading<Data> {
  data?: Data;
  error?: unknown;
}

/** Keeps what it has while it loads again, and also through an outage, beside the error. */
export function useLoad<Data>(path: string | undefined, everyMs?: number): Loading<Data> {
  const [state, setState] = useState<Loading<Data> & { path?: string }>({});
  const latest = useRef(state);
  latest.current = state;
  const revised = useStore(revision);

  useEffect(() => {
    if (path === undefined) return;
    let isWanted = true;
    let timer: number | undefined;
    const attempt = async (): Promise<Loading<Data>> => {
      try {
        return { data: await call<Data>('GET', path) };
      } catch (error) {
        const mayKeep = isRetryable(error) && latest.current.path === path;
        return { error, data: mayKeep ? latest.current.data : undefined };
      }
    };
    const load = async (): Promise<void> => {
      const loaded = document.hidden && timer !== undefined ? undefined : await attempt();
      if (!isWanted) return;
      if (loaded) setState({ ...loaded, path });
      if (everyMs) timer = window.setTimeout(() => void load(), everyMs);
    };
    void load();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [path, everyMs, revised]);

  return state.path === path ? state : {};
}

/** Follows a value once it has stopped changing, as what is typed into a search box. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
