import type { ComponentChildren, VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import type { Page } from '../../../sdk/protocol/api/common.js';
import { messageOf } from '../../../sdk/protocol/errors.js';
import { withQuery } from '../state/addresses.js';
import { useLoad, useSettled } from '../state/loading.js';

/** What ties a control to its label and hint. */
export interface Control {
  id: string;
  'aria-describedby'?: string;
  required?: boolean;
}

interface LabelledProps {
  label: string;
  hint?: string;
  required?: boolean;
  children: (control: Control) => ComponentChildren;
}

export function Labelled({ label, hint, required, children }: LabelledProps): VNode {
  const id = useId();
  return (
    <div class={required ? 'field required' : 'field'}>
      <label for={id}>{label}</label>
      {children({ id, required, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <Hint id={`${id}-hint`} text={hint} />}
    </div>
  );
}

/** The API's descriptions set code in backticks. */
export function Hint({ id, text }: { id?: string; text: string }): VNode {
  return (
    <small id={id}>{text.split('`').map((part, index) => (index % 2 ? <code>{part}</code> : part))}</small>
  );
}

export type Nameable = 'members' | 'channels' | 'resources';

interface NameProps extends Control {
  among: Nameable;
  value: string;
  onChange: (value: string) => void;
}

/** Suggests the few names that fit what has been typed, however many there are. */
export function NameInput({ among, value, onChange, ...control }: NameProps): VNode {
  const [isUsed, setUsed] = useState(false);
  const search = useSettled(value);
  const query = among === 'resources' ? { limit: 1000 } : { search, limit: 10 };
  const { data } = useLoad<Page<{ name: string }>>(isUsed ? withQuery(`/v1/${among}`, query) : undefined);
  return (
    <>
      <input
        {...control}
        list={`${control.id}-names`}
        autocomplete="off"
        spellcheck={false}
        value={value}
        onFocus={() => setUsed(true)}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <datalist id={`${control.id}-names`}>
        {data?.items.map(({ name }) => (
          <option value={name} />
        ))}
      </datalist>
    </>
  );
}

interface JsonProps extends Control {
  value: unknown;
  onChange: (value: unknown) => void;
}

/** While its text is not JSON, its form cannot be submitted. */
export function JsonInput({ value, onChange, ...control }: JsonProps): VNode {
  const [text, setText] = useState(value === undefined ? '' : JSON.stringify(value, null, 2));
  function read({ currentTarget: input }: { currentTarget: HTMLTextAreaElement }): void {
    setText(input.value);
    try {
      onChange(input.value.trim() ? JSON.parse(input.value) : undefined);
      input.setCustomValidity('');
    } catch (error) {
      input.setCustomValidity(`This is not JSON: ${messageOf(error)}`);
    }
  }
  const rows = Math.min(24, 3 + text.split('\n').length);
  return <textarea {...control} class="code" spellcheck={false} rows={rows} value={text} onInput={read} />;
}
