/** A log is stored as entries and addressed by lines. Pure. */

import { sum } from '../core/numbers.ts';
import type { LogEntry, LogSegment } from './logs.ts';

/** Its `text` has no line break. */
export interface LogLine extends LogEntry {
  /** From 1 in each attempt. The start and the end of a step or a group are lines too. */
  number: number;
}

export function linesIn(text: string): number {
  let lines = 1;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) lines++;
  return lines;
}

export function countLines(entries: LogEntry[]): number {
  return sum(entries, ({ text }) => linesIn(text));
}

export function lastLineOf({ after, entries }: LogSegment): number {
  return after + countLines(entries);
}

export function numbered({ after, entries }: LogSegment): LogLine[] {
  let number = after;
  return entries.flatMap(({ text, unfinished, ...entry }) =>
    text.split('\n').map((line, n, { length }) => ({
      ...entry,
      number: ++number,
      text: line,
      ...(unfinished && n === length - 1 && { unfinished }),
    })),
  );
}

/** The part of a segment that lies after one line and goes up to another. */
export function entriesBetween(segment: LogSegment, after: number, until: number): LogEntry[] {
  let end = segment.after;
  return segment.entries.flatMap((entry) => {
    const start = end;
    end += linesIn(entry.text);
    if (end <= after || start >= until) return [];
    if (start >= after && end <= until) return entry;
    const lines = entry.text.split('\n').slice(Math.max(0, after - start), until - start);
    const { unfinished, ...rest } = entry;
    return { ...rest, text: lines.join('\n'), ...(unfinished && end <= until && { unfinished }) };
  });
}

/**
 * What the steps printed, with overlong lines whole again unless another step came between their parts.
 * Other lines are marked as in GitHub's raw logs, and a background step's with its name.
 */
export function rawText(lines: LogLine[]): string {
  const goesOn = (n: number): boolean =>
    lines[n]?.unfinished === true && (lines[n + 1] ?? lines[n]).step === lines[n].step;
  return lines
    .map(({ kind, text, background }, n) => {
      const label = background === undefined || goesOn(n - 1) ? '' : `[${background}] `;
      return `${label}${kind ? `##[${kind}]` : ''}${text}${goesOn(n) ? '' : '\n'}`;
    })
    .join('');
}
