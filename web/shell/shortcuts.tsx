/** Keys that work on every page. A page takes part by marking `data-row`, `data-search` and `data-up`. */
import { useHotkeys } from 'react-hotkeys-hook';
import { useNavigate } from 'react-router';
import { Dialog } from '../parts/dialog.tsx';
import type { Section } from './sections.ts';

const ANYWHERE = {
  'j k': 'Next and previous row',
  '↵': 'Open it',
  '/': 'Filter this page, or else search code',
  'Ctrl k': 'Search code',
  b: 'Up to the run, list or folder',
  '?': 'This list',
};

const IN_A_LOG = {
  e: 'Next error',
  f: 'Follow the end',
  x: 'Unfold or fold all steps',
  t: 'Show times',
  'n p': 'Next and previous match',
};

const IN_CODE = {
  y: 'Make the address a permalink',
  l: 'Go to a line',
  n: 'Find a name’s definitions and uses',
};

const marked = (name: string): HTMLElement[] =>
  [...document.querySelectorAll<HTMLElement>(`[data-${name}]`)].filter((each) => each.checkVisibility());

const codeSearch = (): HTMLElement | undefined => marked('code-search')[0];

function moveFocus(by: number): void {
  const rows = marked('row');
  const focused = rows.findIndex((row) => row.matches(':focus'));
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent === 'page');
  rows[Math.max(0, from + by)]?.focus();
}

export function useGlobalKeys(sections: Section[], showHelp: () => void): void {
  const navigate = useNavigate();
  useHotkeys(
    sections.map(({ key }) => `g>${key}`),
    (event) => navigate(sections.find(({ key }) => key === event.key)?.path ?? '/'),
    [sections],
  );
  useHotkeys('j', () => moveFocus(1));
  useHotkeys('k', () => moveFocus(-1));
  useHotkeys('b', () => marked('up').at(-1)?.click());
  useHotkeys(['ctrl+k', 'meta+k'], () => codeSearch()?.focus(), { preventDefault: true });
  // By the character, since layouts differ in the keys that make these two.
  useHotkeys(
    ['/', 'shift+/', '?', 'shift+?'],
    (event) => (event.key === '?' ? showHelp() : (marked('search')[0] ?? codeSearch())?.focus()),
    { useKey: true, preventDefault: true },
  );
}

function Keys({ title, keys }: { title: string; keys: Record<string, string> }) {
  return (
    <section>
      <h3>{title}</h3>
      <dl>
        {Object.entries(keys).map(([presses, meaning]) => (
          <div key={presses}>
            <dt>{meaning}</dt>
            <dd>
              {presses.split(' ').map((press) => (
                <kbd key={press}>{press}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

export function Shortcuts({ sections, onClose }: { sections: Section[]; onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <div className="shortcuts">
        <Keys title="Anywhere" keys={ANYWHERE} />
        <Keys title="In a log" keys={IN_A_LOG} />
        <Keys title="In a repository" keys={IN_CODE} />
        <Keys
          title="Go to"
          keys={Object.fromEntries(sections.map(({ key, label }) => [`g ${key}`, label]))}
        />
      </div>
    </Dialog>
  );
}
