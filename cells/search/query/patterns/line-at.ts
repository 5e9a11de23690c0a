import type { Range } from '../../../../protocol/search/search.ts';

export interface LinePosition {
  /** Without its ending. */
  range: Range;
  /** Where the next line starts. */
  next: number;
}

export function lineAt(text: string, offset: number): LinePosition {
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const feed = text.indexOf('\n', offset);
  if (feed < 0) return { range: [start, text.length], next: text.length };
  return { range: [start, text[feed - 1] === '\r' ? feed - 1 : feed], next: feed + 1 };
}
