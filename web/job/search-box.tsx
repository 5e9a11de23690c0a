import { ChevronDown, ChevronUp } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { useHotkeys } from 'react-hotkeys-hook';
import { IconButton } from '../parts/buttons.tsx';
import { number } from '../parts/format.ts';
import { placeOf } from './log.ts';
import { neighbour, type Search } from './search.ts';
import type { View } from './use-view.ts';

/** A search reads the whole log, so it waits for a pause in the typing. */
const PAUSE_MS = 150;

interface Props {
  search: Search | undefined;
  view: View;
  onSearch: (text: string) => void;
}

export function SearchBox({ search, view, onSearch }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => onSearch(typed), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, onSearch]);

  const hits = search?.hits ?? [];
  const [first] = hits;
  // biome-ignore lint/correctness/useExhaustiveDependencies: once for each search
  useEffect(() => {
    if (first !== undefined) view.reveal(first);
  }, [search, first]);

  const step = (by: 1 | -1): void => {
    const line = neighbour(hits, view.picked ?? -1, by);
    if (line !== undefined) view.reveal(line);
  };
  useHotkeys('n', () => step(1));
  useHotkeys('p', () => step(-1));
  // The browser's own would find only the lines in view. A second press reaches it.
  useHotkeys('mod+f', () => input.current?.select(), { preventDefault: true });

  const place = placeOf(hits, (line) => line, view.picked ?? -1) + 1;
  return (
    <search className="log-search">
      <input
        ref={input}
        type="search"
        aria-label="Search the log"
        placeholder="Search the log"
        spellCheck={false}
        maxLength={500}
        data-search
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
        onKeyDown={({ key, shiftKey, currentTarget }) => {
          if (key === 'Enter') step(shiftKey ? -1 : 1);
          if (key === 'Escape') currentTarget.blur();
        }}
      />
      {search && (
        <>
          <output className="figure">
            {hits.length === 0 ? 'No match' : `${number(place)} of ${number(hits.length)}`}
          </output>
          <IconButton icon={ChevronUp} label="Previous match" onClick={() => step(-1)} />
          <IconButton icon={ChevronDown} label="Next match" onClick={() => step(1)} />
        </>
      )}
    </search>
  );
}
