import { expect, test } from 'vitest';
import { backoffMs } from '../../protocol/core/backoff.ts';

const BACKOFF = { firstMs: 100, longestMs: 500 };

test('a wait doubles up to the longest, and stays there', () => {
  const waits = [0, 1, 2, 3, 2000, Infinity].map((earlier) => backoffMs(earlier, BACKOFF));
  expect(waits).toEqual([100, 200, 400, 500, 500, 500]);
});

test('jitter spreads even the longest wait, and only shortens it', () => {
  const waits = [0, 0.5, 1].map((chance) => backoffMs(9, { ...BACKOFF, jitter: 0.5 }, chance));
  expect(waits).toEqual([250, 375, 500]);
});
