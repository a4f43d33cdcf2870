/* A form made from a JSON Schema. What it has no control for is entered as JSON. */
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { labelOf } from '../ui/wording.js';
import { Hint, JsonInput, Labelled } from './inputs.js';
import { type FieldProps, ScalarField } from './scalar.js';
import { entrySchema, type Schema, type Values, withoutNull } from './schema.js';

interface FieldsProps {
  schema: object;
  values: Values;
  onChange: (values: Values) => void;
}

export function Fields({ schema, values, onChange }: FieldsProps): VNode {
  const { properties = {}, required = [] } = schema as Schema;
  return (
    <div class="fields">
      {Object.entries(properties)
        .filter(([, property]) => !property.readOnly)
        .map(([name, property]) => (
          <Field
            key={name}
            name={name}
            label={property.title ?? labelOf(name)}
            schema={property}
            required={required.includes(name)}
            value={values[name] ?? undefined}
            onChange={(value) => onChange({ ...values, [name]: value })}
          />
        ))}
    </div>
  );
}

/** The same values as text, for pasting, and for a schema without properties. */
export function FieldsAsJson({ values, onChange }: Omit<FieldsProps, 'schema'>): VNode {
  return (
    <Labelled label="Settings as JSON" required>
      {(control) => (
        <JsonInput {...control} value={values} onChange={(value) => onChange({ ...(value as Values) })} />
      )}
    </Labelled>
  );
}

function Field(given: FieldProps): VNode {
  const props = { ...given, schema: withoutNull(given.schema) };
  const { schema } = props;
  const ofEntries = entrySchema(schema);
  if (schema.items) return <Collection {...props} of={schema.items} />;
  if (ofEntries) return <Collection {...props} of={ofEntries} isKeyed />;
  return schema.properties ? <Nested {...props} /> : <ScalarField {...props} />;
}

function Group({ label, schema, children }: FieldProps & { children: ComponentChildren }): VNode {
  return (
    <fieldset>
      <legend>{label}</legend>
      {schema.description && <Hint text={schema.description} />}
      {children}
    </fieldset>
  );
}

/** A schema that takes a string in place of an object means the one field that the object requires. */
function asValues({ required = [] }: Schema, value: unknown): Values {
  return typeof value === 'string' ? { [required[0] ?? '']: value } : { ...(value as Values) };
}

function Nested(props: FieldProps): VNode {
  const { label, schema, required, value, onChange } = props;
  const isPresent = required === true || value !== undefined;
  return (
    <Group {...props}>
      {isPresent && <Fields schema={schema} values={asValues(schema, value)} onChange={onChange} />}
      {!required && (
        <button type="button" class="quiet" onClick={() => onChange(isPresent ? undefined : {})}>
          {isPresent ? 'Remove' : 'Add'} {label.toLowerCase()}
        </button>
      )}
    </Group>
  );
}

interface Entry {
  /** Stays the same while others are removed, and while the key is typed. */
  identity: symbol;
  key: string;
  value: unknown;
}

/** A list, or an object whose keys the member chooses. */
function Collection(props: FieldProps & { of: Schema; isKeyed?: boolean }): VNode {
  const { name, label, schema, value, onChange, of: member, isKeyed } = props;
  const [entries, setEntries] = useState<Entry[]>(() =>
    Object.entries(value ?? {}).map(([key, item]) => ({ identity: Symbol(), key, value: item as unknown })),
  );
  function set(changed: Entry[]): void {
    setEntries(changed);
    const pairs = changed.map(({ key, value: item }) => [key, item] as const);
    if (changed.length === 0) onChange(undefined);
    else onChange(isKeyed ? Object.fromEntries(pairs) : pairs.map(([, item]) => item));
  }
  const add = (): void => set([...entries, { identity: Symbol(), key: '', value: member.properties && {} }]);

  return (
    <Group {...props}>
      {entries.map((entry, index) => {
        const change = (part: Partial<Entry>): void => set(entries.with(index, { ...entry, ...part }));
        const isTaken = entries.some((other) => other !== entry && other.key === entry.key);
        const title = `${label} ${index + 1}`;
        return (
          <div class="entry" role="group" aria-label={title} key={entry.identity}>
            {isKeyed && <Key value={entry.key} isTaken={isTaken} onChange={(key) => change({ key })} />}
            {member.properties ? (
              <Fields
                schema={member}
                values={asValues(member, entry.value)}
                onChange={(item) => change({ value: item })}
              />
            ) : (
              <Field
                name={name}
                label="Value"
                schema={member}
                required
                value={entry.value}
                onChange={(item) => change({ value: item })}
              />
            )}
            <button
              type="button"
              class="quiet"
              aria-label={`Remove ${title}`}
              onClick={() => set(entries.toSpliced(index, 1))}
            >
              Remove
            </button>
          </div>
        );
      })}
      {entries.length < (schema.maxItems ?? Infinity) && (
        <button
          type="button"
          class="quiet"
          aria-label={`Add an entry to ${label.toLowerCase()}`}
          onClick={add}
        >
          Add an entry
        </button>
      )}
    </Group>
  );
}

function Key({
  value,
  isTaken,
  onChange,
}: {
  value: string;
  isTaken: boolean;
  onChange: (key: string) => void;
}): VNode {
  return (
    <Labelled label="Key" required>
      {(control) => (
        <input
          {...control}
          ref={(input) => input?.setCustomValidity(isTaken ? 'Another entry has this key' : '')}
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
    </Labelled>
  );
}
