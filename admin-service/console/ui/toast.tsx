import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { refresh } from '../state/loading.js';
import { Store, useStore } from '../state/store.js';
import { Problem } from './states.js';

const latest = new Store<{ text?: string; error?: unknown }>({});

export function announce(text: string): void {
  latest.set({ text });
}

/** For a button that has no form to show a failure in. The work may return what to announce. */
export async function perform(work: () => Promise<unknown>): Promise<void> {
  try {
    const result = await work();
    latest.set(typeof result === 'string' ? { text: result } : {});
  } catch (error) {
    latest.set({ error });
  }
  refresh();
}

/** Good news goes by itself; a failure stays until it is dismissed. */
export function Toast(): VNode {
  const toast = useStore(latest);
  useEffect(() => {
    const timer = toast.text ? setTimeout(() => latest.set({}), 5000) : undefined;
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div class="toast" role="status">
      {toast.text && <p class="done">{toast.text}</p>}
      {toast.error !== undefined && (
        <Problem error={toast.error}>
          <button onClick={() => latest.set({})}>Dismiss</button>
        </Problem>
      )}
    </div>
  );
}
