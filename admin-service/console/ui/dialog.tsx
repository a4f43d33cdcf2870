import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Static, TSchema } from 'typebox';
import { hasCode, QuaysideError } from '../../../sdk/protocol/errors.js';
import { Fields } from '../forms/fields.js';
import { Form } from '../forms/form.js';
import type { Values } from '../forms/schema.js';
import { token } from '../state/api.js';
import { place } from '../state/navigation.js';
import { Store, useStore } from '../state/store.js';
import { counted } from './wording.js';

interface Question<Schema extends TSchema> {
  title: string;
  text?: ComponentChildren;
  schema?: Schema;
  initial?: Values;
  verb: string;
  isDestructive?: boolean;
  /** `force` is true once the member has agreed to discard undelivered messages. It may return what to announce. */
  run(values: Static<Schema>, force: true | undefined): Promise<unknown>;
}

const open = new Store<{ title: string; content: VNode } | undefined>(undefined);
const close = (): void => open.set(undefined);
place.subscribe(close);
token.subscribe(close);

/** Asks for confirmation, and for the fields of a schema. The dialog stays, with the cause, if the work fails. */
export function ask<Schema extends TSchema>(question: Question<Schema>): void {
  open.set({ title: question.title, content: <Asking question={question} /> });
}

/** Shows what the gateway tells only once. */
export function reveal(title: string, text: string, secret: string): void {
  const content = (
    <div class="stack">
      <p>{text} It is not shown again.</p>
      <textarea
        class="code"
        aria-label={title}
        readOnly
        value={secret}
        onFocus={(event) => event.currentTarget.select()}
      />
      <div class="buttons">
        <button class="primary" onClick={close}>
          Done
        </button>
      </div>
    </div>
  );
  open.set({ title, content });
}

export function Dialog(): VNode {
  const shown = useStore(open);
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current?.close();
    if (shown) element.current?.showModal();
  }, [shown]);
  return (
    <dialog ref={element} aria-labelledby="dialog-title" onClose={() => element.current?.open || close()}>
      <h2 id="dialog-title">{shown?.title}</h2>
      <div key={shown}>{shown?.content}</div>
    </dialog>
  );
}

function Asking<Schema extends TSchema>({ question }: { question: Question<Schema> }): VNode {
  const { text, schema, initial = {}, verb, isDestructive } = question;
  const [values, setValues] = useState<Values>(initial);
  const [discarded, setDiscarded] = useState<number>();
  const [force, setForce] = useState(false);

  // The agreement was to discard what the earlier values would have.
  function change(changed: Values): void {
    setValues(changed);
    setDiscarded(undefined);
    setForce(false);
  }

  async function submit(): Promise<unknown> {
    const shown = open.value;
    try {
      const result = await question.run(values as Static<Schema>, force || undefined);
      if (open.value === shown) close();
      return result;
    } catch (error) {
      if (!hasCode(error, 'undelivered_messages')) throw error;
      setDiscarded(error.details.count ?? 0);
      throw new QuaysideError(error.code, error.message.replace(/; use force.*/, ''));
    }
  }

  const cancel = (
    <button type="button" onClick={close}>
      Cancel
    </button>
  );
  return (
    <Form verb={verb} isDestructive={isDestructive} submit={submit} buttons={cancel}>
      {text && <p>{text}</p>}
      {schema && <Fields schema={schema} values={values} onChange={change} />}
      {discarded !== undefined && (
        <label class="check">
          <input type="checkbox" required onChange={(event) => setForce(event.currentTarget.checked)} />
          Discard {counted(discarded, 'undelivered message')}, and tell their senders
        </label>
      )}
    </Form>
  );
}
