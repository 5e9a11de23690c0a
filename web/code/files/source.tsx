/**
 * A file's lines, with links to them. All the text is in the page, so the browser's own search finds it. But a block of
 * lines is one text node until it comes near the view, and the browser lays out only the blocks that are.
 */
import { type MouseEvent, type ReactNode, useEffect, useMemo, useRef, useState } from 'react';
import { useHotkeys } from 'react-hotkeys-hook';
import { useLocation, useNavigate } from 'react-router';
import type { Location } from '../../../protocol/git/browse.ts';
import { FormDialog } from '../../parts/dialog.tsx';
import { Field } from '../../parts/form.tsx';
import { number } from '../../parts/format.ts';
import { Scroller } from '../../parts/page.tsx';
import { Notice } from '../../parts/states.tsx';
import { hashOf, type LineRange, rangeIn, rangeOf } from '../core/addresses.ts';
import { isMarkdown, linesOf } from '../core/text.ts';
import { useNear } from '../core/use-near.ts';
import { Tokens, useTokens } from '../highlight/highlighted.tsx';
import type { Token } from '../highlight/tokens.ts';
import { useNames, withNames } from '../search/names.tsx';

const BLOCK_LINES = 100;
const MOST_LINES = 100_000;
/** As in the style sheets. */
const [LINE_PIXELS, BAR_PIXELS] = [20, 48];

interface Props {
  at: Location;
  text: string;
  /** What stands before a line's number. */
  aside?: (line: number) => ReactNode;
}

export function Source({ at, text, aside }: Props) {
  const { sha, path } = at;
  const all = useMemo(() => linesOf(text), [text]);
  const lines = useMemo(() => all.slice(0, MOST_LINES), [all]);
  const tokens = useTokens(`${sha}:${path}`, { path, lines });
  const names = useNames(at);
  const isCode = useMemo(
    () => !isMarkdown(path) && tokens?.some((line) => line.some(({ className }) => className)),
    [path, tokens],
  );
  const tokensAt = (index: number): Token[] | undefined => {
    const line = tokens?.[index];
    return line && isCode ? withNames(line, names.chosen) : line;
  };
  const [{ hash, search }, navigate] = [useLocation(), useNavigate()];
  const chosen = rangeIn(hash);
  const [asking, setAsking] = useState(false);
  useHotkeys('l', () => setAsking(true), { preventDefault: true });

  function choose(range: LineRange | undefined): void {
    setAsking(false);
    if (range) void navigate({ search, hash: hashOf(range) }, { replace: true, preventScrollReset: true });
  }

  function onNumber(event: MouseEvent, line: number): void {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(rangeOf(event.shiftKey && chosen ? chosen.first : line, line));
  }

  const starts = Array.from({ length: Math.ceil(lines.length / BLOCK_LINES) }, (_, n) => n * BLOCK_LINES);
  return (
    <>
      <Scroller label="The file’s lines">
        {/* biome-ignore lint/a11y: the key n does the same, where a stop at every name would be too many */}
        <div className={`source ${aside ? 'with-aside' : ''}`} onClick={names.onClick}>
          {starts.map((start) => (
            <Block key={start} {...{ start, lines, tokensAt, chosen, aside, onNumber }} />
          ))}
        </div>
      </Scroller>
      {names.overlay}
      {all.length > lines.length && (
        <Notice>
          These are the first {number(lines.length)} of {number(all.length)} lines. The raw file has them all.
        </Notice>
      )}
      {asking && (
        <FormDialog
          title="Go to a line"
          verb="Go"
          action={{ isPending: false, error: null }}
          onSubmit={({ line }) => choose(rangeIn(`#L${line}`))}
          onClose={() => setAsking(false)}
        >
          <Field label="Line" name="line" hint="Such as 12, or 12-20" pattern="\d+(-\d+)?" required />
        </FormDialog>
      )}
    </>
  );
}

interface BlockProps extends Pick<Props, 'aside'> {
  start: number;
  lines: string[];
  tokensAt: (index: number) => Token[] | undefined;
  chosen: LineRange | undefined;
  onNumber: (event: MouseEvent, line: number) => void;
}

function Block({ start, lines, tokensAt, chosen, aside, onNumber }: BlockProps) {
  const own = lines.slice(start, start + BLOCK_LINES);
  const target = chosen && chosen.first > start && chosen.first <= start + own.length ? chosen.first : 0;
  const [watch, near] = useNear(start === 0);
  const row = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const top = target ? row.current?.getBoundingClientRect().top : undefined;
    if (top === undefined || (top > BAR_PIXELS && top < innerHeight - LINE_PIXELS)) return;
    scrollBy(0, top - innerHeight / 3);
  }, [target]);

  function rowOf(text: string, index: number): ReactNode {
    const [line, coloured] = [start + index + 1, tokensAt(start + index)];
    const isChosen = chosen && chosen.first <= line && line <= chosen.last;
    return (
      <div key={line} ref={line === target ? row : undefined} className={isChosen ? 'chosen' : undefined}>
        {aside?.(line)}
        {/* biome-ignore lint/a11y/useAnchorContent: the style sheet draws the number, so that it is not copied */}
        <a
          href={`#L${line}`}
          data-line={line}
          tabIndex={-1}
          onClick={(event) => onNumber(event, line)}
          aria-label={`Line ${line}`}
        />
        <span>{coloured?.length ? <Tokens tokens={coloured} /> : text || '\n'}</span>
      </div>
    );
  }

  return (
    <div ref={watch} className="block" style={{ height: own.length * LINE_PIXELS }}>
      {near || target ? own.map(rowOf) : <pre>{own.join('\n')}</pre>}
    </div>
  );
}
