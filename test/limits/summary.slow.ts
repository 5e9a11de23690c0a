import { expect, test } from 'vitest';
import { parseSummary } from '../../web/summary/parse.ts';

/** The root and the block are two of them. */
const withNodes = (count: number) => `<div>${'<br>'.repeat(count - 2)}</div>`;

test('a summary of over 100,000 nodes is not drawn', () => {
  expect(parseSummary(withNodes(100_000)) === null).toBe(false);
  expect(parseSummary(withNodes(100_001)) === null).toBe(true);
});

test('a summary of over 100 levels is not drawn', () => {
  expect(parseSummary('<div>'.repeat(100))).not.toBeNull();
  expect(parseSummary('<div>'.repeat(101))).toBeNull();
});
