import { expect, test } from 'vitest';
import { parsePatch } from '../../web/code/diff/parse.ts';
import { hashOfTarget, targetIn } from '../../web/code/diff/places.ts';
import { indexOf, rowsOf, slicesOf } from '../../web/code/diff/slices.ts';

const numbered = (from, to, prefix = '') =>
  Array.from({ length: to - from + 1 }, (_, n) => `${prefix}line ${from + n}`);

/** In a file of 40 lines, one is added after line 10, and line 30 is removed. */
const PATCH = [
  '@@ -8,6 +8,7 @@',
  ...[...numbered(8, 10, ' '), '+new', ...numbered(11, 13, ' ')],
  '@@ -27,7 +28,6 @@',
  ...[...numbered(27, 29, ' '), '-line 30', ...numbered(31, 33, ' ')],
].join('\n');
const AFTER = [...numbered(1, 10), 'new', ...numbered(11, 29), ...numbered(31, 40)];

test('with its gaps filled, a diff has each line of the file once, under both of its numbers', () => {
  const { hunks } = parsePatch(PATCH, 'unified');
  const { slices, rest } = slicesOf(hunks);
  const gaps = [...slices.map(({ heading }) => heading.gap), rest];
  expect(gaps.map(({ lines }) => lines)).toEqual([7, 13, undefined]);

  const whole = slicesOf(hunks, { source: AFTER, gaps: gaps.map(({ newStart }) => newStart) });
  const lines = indexOf(whole.slices);
  const side = (letter) => AFTER.map((_, n) => lines.get(`${letter}${n + 1}`).change.content);
  expect([side('L'), side('R')]).toEqual([numbered(1, 40), AFTER]);
  expect(whole.slices.flatMap(({ hunk }) => hunk.changes)).toHaveLength(41);
  expect([whole.rest, ...whole.slices.map(({ heading }) => heading)].filter(Boolean)).toEqual([]);
});

test('a new file has no gap', () => {
  const { slices, rest } = slicesOf(parsePatch('@@ -0,0 +1,2 @@\n+a\n+b', 'unified').hunks);
  expect([slices[0].heading.gap, rest]).toEqual([undefined, undefined]);
});

test('a long hunk is cut into short slices, and never within a row', () => {
  const patch = ['@@ -1,1501 +1,1501 @@', ' same', ...numbered(1, 1500, '-'), ...numbered(1, 1500, '+')];
  const { slices } = slicesOf(parsePatch(patch.join('\n'), 'split').hunks);
  expect(Math.max(...slices.map(({ hunk }) => hunk.changes.length))).toBe(51);
  expect(slices.reduce((rows, slice) => rows + rowsOf(slice, 'split'), 0)).toBe(1502);
  expect(new Set(slices.map(({ passage }) => passage)).size).toBe(3);
});

test.each([{ path: 'a b/c:R1#?.ts' }, { path: '日本語/100%', place: { side: 'LEFT', line: 7 } }])(
  'an address gives back $path',
  (target) => expect(targetIn(new URL(hashOfTarget(target), 'https://example.test').hash)).toEqual(target),
);
