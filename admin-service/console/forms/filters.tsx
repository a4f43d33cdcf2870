import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { place, setQuery } from '../state/navigation.js';
import { useStore } from '../state/store.js';
import { labelOf } from '../ui/wording.js';
import { type Control, Labelled, type Nameable, NameInput } from './inputs.js';

type Kind = 'text' | 'time' | Nameable | readonly string[];
type Criteria = Record<string, string | undefined>;

/** The criteria that the address holds, as the API takes them. */
export function useCriteria(kinds: Record<string, Kind>): Criteria {
  const { query } = useStore(place);
  const entries = Object.entries(kinds).map(([name, kind]) => {
    const value = query[name];
    const inUtc = kind === 'time' && value ? (new Date(value).toJSON() as string | null) : null;
    return [name, inUtc ?? value] as const;
  });
  return Object.fromEntries(entries);
}

/** A search form whose criteria go into the address, so that a search can be kept and passed on. */
export function Filters({ kinds, onSearch }: { kinds: Record<string, Kind>; onSearch?: () => void }): VNode {
  const { query } = useStore(place);
  const [draft, setDraft] = useState(query);
  useEffect(() => setDraft(query), [query]);

  function submit(event: Event): void {
    event.preventDefault();
    setQuery(Object.fromEntries(Object.entries(draft).map(([name, value]) => [name, value?.trim()])));
    onSearch?.();
  }
  const names = Object.keys(kinds);
  const isFiltered = names.some((name) => query[name]);
  return (
    <form class="filters" role="search" onSubmit={submit}>
      {Object.entries(kinds).map(([name, kind]) => (
        <Labelled label={labelOf(name)}>
          {(control) =>
            inputFor(kind, control, draft[name] ?? '', (value) => setDraft({ ...draft, [name]: value }))
          }
        </Labelled>
      ))}
      <div class="buttons">
        <button class="primary">Search</button>
        {isFiltered && (
          <button
            type="button"
            onClick={() => setQuery({ ...query, ...Object.fromEntries(names.map((name) => [name, null])) })}
          >
            Clear
          </button>
        )}
      </div>
    </form>
  );
}

function inputFor(kind: Kind, control: Control, value: string, onChange: (value: string) => void): VNode {
  const shared = {
    ...control,
    value,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  if (kind === 'text') return <input {...shared} />;
  if (kind === 'time') return <input {...shared} type="datetime-local" />;
  if (typeof kind === 'string')
    return <NameInput {...control} among={kind} value={value} onChange={onChange} />;
  return (
    <select {...shared}>
      <option value="">Any</option>
      {kind.map((option) => (
        <option value={option}>{option}</option>
      ))}
    </select>
  );
}
