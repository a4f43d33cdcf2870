import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { duration, size } from '../ui/wording.js';
import { type Control, Hint, JsonInput, Labelled, type Nameable, NameInput } from './inputs.js';
import type { Schema } from './schema.js';

export interface FieldProps {
  /** The key in the API, which says what kind of name or quantity it is. */
  name: string;
  label: string;
  schema: Schema;
  required?: boolean;
  value: unknown;
  onChange: (value: unknown) => void;
}

const nameables: [RegExp, Nameable][] = [
  [/^(member|sender|owner|alsoFor|invite)$/, 'members'],
  [/^(channel|control|partOf|raise)$/, 'channels'],
  [/^resources?$/, 'resources'],
];

export function ScalarField(props: FieldProps): VNode {
  const { name, label, schema, required, value, onChange } = props;
  // Where leaving it unset may mean something else than "no", a checkbox would hide that.
  const [isTwoWay] = useState(typeof (value ?? schema.default) === 'boolean');
  if (schema.type === 'boolean' && isTwoWay) {
    return (
      <div class="field">
        <label class="check">
          <input
            type="checkbox"
            checked={(value ?? schema.default) === true}
            onChange={(event) => onChange(event.currentTarget.checked)}
          />
          {label}
        </label>
        {schema.description && <Hint text={schema.description} />}
      </div>
    );
  }
  const hint = [inWords(name, value), schema.description].filter(Boolean).join(' · ');
  return (
    <Labelled label={label} hint={hint} required={required}>
      {(control) => inputFor(props, control)}
    </Labelled>
  );
}

function inWords(name: string, value: unknown): string | undefined {
  if (typeof value !== 'number') return undefined;
  if (name.endsWith('Seconds') && value >= 60) return duration(value);
  return name.endsWith('Bytes') ? size(value) : undefined;
}

function inputFor(props: FieldProps, control: Control): VNode {
  const { name, schema, value, onChange } = props;
  const options = schema.type === 'boolean' ? [true, false] : schema.enum;
  if (options) return <Choice {...props} control={control} options={options} />;
  if (schema.type === 'integer' || schema.type === 'number') return <Quantity {...props} control={control} />;
  if (schema.type !== 'string') return <JsonInput {...control} value={value} onChange={onChange} />;

  const text = typeof value === 'string' ? value : '';
  const set = (typed: string): void => onChange(typed || undefined);
  const among = nameables.find(([pattern]) => pattern.test(name))?.[1];
  if (among) return <NameInput {...control} among={among} value={text} onChange={set} />;
  const shared = {
    ...control,
    value: text,
    minLength: schema.minLength,
    onInput: (event: { currentTarget: { value: string } }) => set(event.currentTarget.value),
  };
  if (/password|secret|token/i.test(name)) {
    const isNew = name !== 'password' ? name !== 'currentPassword' : Boolean(schema.minLength);
    return <input {...shared} type="password" autocomplete={isNew ? 'new-password' : 'current-password'} />;
  }
  if (/certificate|^(clientKey|key|signature|pattern|when|filter|condition)$/i.test(name))
    return <textarea {...shared} class="code" rows={2} spellcheck={false} />;
  return <input {...shared} />;
}

function Choice({
  value,
  onChange,
  control,
  options,
}: FieldProps & { control: Control; options: unknown[] }): VNode {
  const isSet = options.includes(value);
  const [wasSet] = useState(isSet);
  const wording = (option: unknown): string =>
    typeof option === 'boolean' ? (option ? 'yes' : 'no') : String(option);
  return (
    <select
      {...control}
      value={isSet ? wording(value) : ''}
      onChange={(event) => onChange(options.find((option) => wording(option) === event.currentTarget.value))}
    >
      {!(control.required && wasSet) && <option value="">{control.required ? 'Choose…' : 'Not set'}</option>}
      {options.map((option) => (
        <option value={wording(option)}>{wording(option)}</option>
      ))}
    </select>
  );
}

/** It keeps what was typed, since "0.0" is on the way to another number than 0. */
function Quantity({ schema, value, onChange, control }: FieldProps & { control: Control }): VNode {
  const [text, setText] = useState(typeof value === 'number' ? String(value) : '');
  return (
    <input
      {...control}
      type="number"
      min={schema.minimum}
      max={schema.maximum}
      step={schema.type === 'integer' ? 1 : 'any'}
      placeholder={typeof schema.default === 'number' ? String(schema.default) : undefined}
      value={text}
      onInput={({ currentTarget: input }) => {
        setText(input.value);
        onChange(input.value === '' ? undefined : input.valueAsNumber);
      }}
    />
  );
}
