import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Concern } from '../../../sdk/protocol/api/overview.js';
import { place, setQuery } from '../state/navigation.js';
import { useStore } from '../state/store.js';
import { number } from '../ui/wording.js';

/** The queue that the address names. If it names none, the first is put there, so that the page stays with it. */
export function usePicked(concerns: Concern[] = []): Concern | undefined {
  const { channel, member } = useStore(place).query;
  const [first] = concerns;
  useEffect(() => {
    if (channel === undefined && first) setQuery({ channel: first.channel, member: first.member });
  }, [channel, first]);
  return channel === undefined ? first : { channel, member };
}

interface PickerProps {
  concerns: Concern[];
  picked: Concern;
  nameOf: (concern: Concern) => string;
}

export function Picker({ concerns, picked, nameOf }: PickerProps): VNode {
  const all = concerns.some((concern) => nameOf(concern) === nameOf(picked))
    ? concerns
    : [picked, ...concerns];
  function pick(name: string): void {
    const { channel, member } = all.find((concern) => nameOf(concern) === name) ?? picked;
    setQuery({ channel, member });
  }
  return (
    <select aria-label="Queue" value={nameOf(picked)} onChange={(event) => pick(event.currentTarget.value)}>
      {all.map((concern) => (
        <option key={nameOf(concern)} value={nameOf(concern)}>
          {nameOf(concern)} ({number(concern.count ?? 0)})
        </option>
      ))}
    </select>
  );
}
