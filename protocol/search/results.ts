/** A reply's matches as the command line and the dashboard show them. Pure. */
import { spelledOut } from '../core/spelled-out.ts';
import type { Line, LineMatch, Match, Range } from './search.ts';

/** One with no `ranges` is context. */
export type ResultLine = Line & Partial<Pick<LineMatch, 'ranges' | 'definition'>>;

export interface FileResult extends Pick<Match, 'repository' | 'commit' | 'path' | 'language'> {
  /** Its lines in order, split where some are left out. */
  runs: ResultLine[][];
}

export function filesOf(matches: Match[]): FileResult[] {
  const files = new Map<string, FileResult>();
  for (const { repository, commit, path, language, context = [], ...match } of matches) {
    const file = files.get(`${repository}/${path}`) ?? { repository, commit, path, language, runs: [] };
    files.set(`${repository}/${path}`, file);
    for (const line of [match, ...context].sort((a, b) => a.line - b.line)) {
      const run = file.runs.at(-1);
      if (run?.at(-1)?.line === line.line - 1) run.push(line);
      else file.runs.push([line]);
    }
  }
  return [...files.values()];
}

/** A line's text, safe to show, and split where a match starts or ends. */
export function piecesOf({ text, ranges = [], omitted }: ResultLine): { text: string; marked: boolean }[] {
  const edges = [0, ...ranges.flat()];
  const pieces = edges.map((start, n) => ({
    text: spelledOut(text.slice(start, edges[n + 1])),
    marked: n % 2 === 1,
  }));
  const ellipsis = (characters = 0) => ({ text: characters > 0 ? '…' : '', marked: false });
  return [ellipsis(omitted?.[0]), ...pieces, ellipsis(omitted?.[1])].filter((piece) => piece.text);
}

/** At most `most` characters of a line, from `lead` before its first match, or earlier if the line ends first. No character is cut in two. */
export function narrowed<T extends ResultLine>(line: T, most: number, lead: number): T {
  const { text, ranges, omitted: [before, after] = [0, 0] } = line;
  if (text.length <= most) return line;
  const splitsPair = (offset: number): number => Number((text.codePointAt(offset - 1) ?? 0) > 0xffff);
  let from = Math.min(Math.max(0, (ranges?.[0]?.[0] ?? 0) - lead), text.length - most);
  from += splitsPair(from);
  let to = Math.min(from + most, text.length);
  to -= splitsPair(to);
  return {
    ...line,
    text: text.slice(from, to),
    omitted: [before + from, after + text.length - to],
    ranges: ranges?.flatMap(([start, end]): Range[] =>
      start < to ? [[start - from, Math.min(end, to) - from]] : [],
    ),
  };
}
