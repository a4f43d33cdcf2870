import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { refresh } from '../state/loading.js';
import { Problem } from '../ui/states.js';
import { announce } from '../ui/toast.js';

interface FormProps {
  verb: string;
  isDestructive?: boolean;
  /** It may return what to announce. */
  submit: () => Promise<unknown>;
  buttons?: ComponentChildren;
  children?: ComponentChildren;
}

/** Submits once at a time. After a failure it says why, and keeps what was entered. */
export function Form({ verb, isDestructive, submit, buttons, children }: FormProps): VNode {
  const [state, setState] = useState<{ isBusy?: boolean; error?: unknown }>({});

  async function run(event: Event): Promise<void> {
    event.preventDefault();
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      const result = await submit();
      if (typeof result === 'string') announce(result);
      setState({});
      refresh();
    } catch (error) {
      setState({ error });
    }
  }

  return (
    <form class="stack" onSubmit={(event) => void run(event)}>
      {children}
      {state.error !== undefined && <Problem error={state.error} />}
      <div class="buttons">
        <button class={isDestructive ? 'primary danger' : 'primary'} aria-disabled={state.isBusy}>
          {verb}
        </button>
        {buttons}
      </div>
    </form>
  );
}
