import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useSettled } from '../state/loading.js';

/** Returns a box to type into, and what to search for. */
export function useSearchBox(label: string): [box: VNode, search: string] {
  const [text, setText] = useState('');
  const box = (
    <input
      type="search"
      class="search"
      aria-label={label}
      placeholder={label}
      value={text}
      onInput={(event) => setText(event.currentTarget.value)}
    />
  );
  return [box, useSettled(text.trim())];
}
