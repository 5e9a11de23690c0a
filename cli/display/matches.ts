/** Search results, laid out as ripgrep does. Pure. */
import { spelledOut } from '../../protocol/core/spelled-out.ts';
import { type FileResult, filesOf, piecesOf, type ResultLine } from '../../protocol/search/results.ts';
import type { Match, QueryMistake, SearchReply } from '../../protocol/search/search.ts';
import { count, type Style } from './text.ts';

interface Layout {
  /** A file's name stands above its lines, as on a terminal, and not before each. */
  headings: boolean;
  /** `--` stands between lines that are not neighbours. */
  gaps: boolean;
  paint(style: Style, text: string): string;
}

export function matchLines(matches: Match[], layout: Layout): string[] {
  const between = layout.headings ? [''] : layout.gaps ? ['--'] : [];
  return filesOf(matches).flatMap((file, n) => [...(n > 0 ? between : []), ...fileLines(file, layout)]);
}

function fileLines(
  { repository, commit, path, runs }: FileResult,
  { headings, gaps, paint }: Layout,
): string[] {
  const name = paint('magenta', spelledOut(`${repository}/${path}`));
  const row = (line: ResultLine): string => {
    const text = piecesOf(line).map(({ text, marked }) => (marked ? paint(['bold', 'red'], text) : text));
    const fields = [paint('green', String(line.line)), text.join('')];
    return (headings ? fields : [name, ...fields]).join(line.ranges ? ':' : '-');
  };
  const rows = runs.flatMap((run, n) => [...(gaps && n > 0 ? ['--'] : []), ...run.map(row)]);
  return headings ? [`${name} ${paint('dim', commit.slice(0, 7))}`, ...rows] : rows;
}

/** What the lines alone would not tell. */
export function noteOn({ matches, complete, cutBy, repositories }: SearchReply): string | undefined {
  const reasons = {
    limit: `at the limit of ${count(matches.length, 'line')}. Raise --limit, or narrow the query`,
    size: 'at the largest reply. Narrow the query, or ask for less context',
    time: 'when its time ran out. Add a longer literal, or narrow it with repo:, path: or language:',
    indexing: 'because some repositories are not indexed yet. "waggle search-index status" shows them',
  };
  if (!complete) return `the results are incomplete: the search was cut short ${reasons[cutBy ?? 'limit']}`;
  if (repositories > 0) return undefined;
  return 'nothing was searched: no repository that you may read fits the query. A branch: must be one that is indexed';
}

/** How much of the query is shown on each side of a mistake's start. */
const AROUND = 50;

export function mistakeLines(query: string, { message, range: [start, end] }: QueryMistake): string[] {
  const shown = (from: number, to: number): string => spelledOut(query.slice(from, to).replace(/\s/g, ' '));
  const before = (start > AROUND ? '…' : '') + shown(Math.max(0, start - AROUND), start);
  const after = shown(start, start + AROUND) + (query.length > start + AROUND ? '…' : '');
  const carets = '^'.repeat(Math.max(1, widthOf(shown(start, Math.min(end, start + AROUND)))));
  return [
    `column ${[...query.slice(0, start)].length + 1} of the query: ${spelledOut(message)}`,
    `  ${before}${after}`,
    `  ${' '.repeat(widthOf(before))}${carets}`,
  ];
}

const WIDE = /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60]/u;

/** In a terminal's cells. */
function widthOf(text: string): number {
  return [...new Intl.Segmenter().segment(text)].reduce(
    (sum, { segment }) => sum + (WIDE.test(segment) ? 2 : 1),
    0,
  );
}
