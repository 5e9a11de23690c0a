/** Turns the lines that match into what a reply says of them: numbers, highlights and context. */
import { narrowed, type ResultLine } from '../../../protocol/search/results.ts';
import { type Line, type LineMatch, type Range, SEARCH_LIMITS } from '../../../protocol/search/search.ts';
import { lineAt } from './patterns/line-at.ts';

/** `start` and `end` are the name's columns. */
export interface Definition {
  name: string;
  kind: string;
  /** The class, or the like, that it is in. */
  container?: string;
  line: number;
  start: number;
  end: number;
}

/** `range` is in the file, and `marks` are in the line. */
export interface MarkedLine {
  range: Range;
  marks: Range[];
}

/** What is kept of a long line before its first match. */
const LEAD = 100;

export function describeLines(
  text: string,
  marked: MarkedLine[],
  { limit, context, symbols }: { limit: number; context: number; symbols: readonly Definition[] },
): LineMatch[] {
  const definedOn = Map.groupBy(symbols, ({ line }) => line);
  let [number, counted, shown] = [1, 0, 0];
  return marked.slice(0, limit).map(({ range, marks }, n) => {
    for (; counted < range[0]; number++) counted = text.indexOf('\n', counted) + 1;
    const ranges = merged(marks);
    const match: LineMatch = shortened({ line: number, text: text.slice(...range), ranges });
    match.ranges = match.ranges.filter(([start, end]) => start < end);

    const covered = ({ start, end }: Definition): boolean =>
      ranges.some(([from, to]) => from <= start && end <= to);
    const definition = definedOn.get(number)?.find(covered);
    if (definition) match.definition = definition.kind;
    if (context === 0) return match;

    const around: Line[] = [];
    for (let at = range[0]; around.length < context && at > shown; ) {
      const before = lineAt(text, at - 1).range;
      around.unshift(shortened({ line: number - around.length - 1, text: text.slice(...before) }));
      at = before[0];
    }
    shown = lineAt(text, range[0]).next;
    const until = marked[n + 1]?.range[0] ?? text.length;
    for (let count = 1; count <= context && shown < until; count++) {
      const after = lineAt(text, shown);
      around.push(shortened({ line: number + count, text: text.slice(...after.range) }));
      shown = after.next;
    }
    return { ...match, context: around };
  });
}

function merged(marks: Range[]): Range[] {
  const ranges: Range[] = [];
  for (const [start, end] of marks.toSorted((a, b) => a[0] - b[0])) {
    const last = ranges.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else ranges.push([start, end]);
  }
  return ranges.slice(0, SEARCH_LIMITS.rangesPerLine);
}

function shortened<T extends ResultLine>(line: T): T {
  return narrowed(line, SEARCH_LIMITS.lineCharacters, LEAD);
}
