import { expect, test } from 'vitest';
import { hunkUpTo, lineAt, linesOf, pointOf, shiftOf } from '../../cells/pulls/reviews/patch.ts';

const PATCH = `diff --git a/f b/f
--- a/f
+++ b/f
@@ -1,3 +1,3 @@
 one
--- two
+++ two
 three
@@ -20,2 +20,2 @@ heading
 twenty
-end
\\ No newline at end of file
+end
`;

test("a line's position counts later headers, as GitHub's does", () => {
  expect(linesOf(PATCH).map((line) => [line.position, ...Object.values(pointOf(line))])).toEqual([
    [1, 'RIGHT', 1],
    [2, 'LEFT', 2],
    [3, 'RIGHT', 2],
    [4, 'RIGHT', 3],
    [6, 'RIGHT', 20],
    [7, 'LEFT', 21],
    [9, 'RIGHT', 21],
  ]);
  expect(lineAt(linesOf(PATCH), { side: 'LEFT', line: 3 }).text).toBe(' three');
  expect(lineAt(linesOf(PATCH), { side: 'RIGHT', line: 4 })).toBeUndefined();
});

test('a thread keeps the end of a long hunk, under a header that is true of it', () => {
  const lines = linesOf(`@@ -0,0 +1,900 @@\n${`+${'x'.repeat(2000)}\n`.repeat(900)}`);
  const [header, ...kept] = hunkUpTo(lines, lineAt(lines, { side: 'RIGHT', line: 800 })).split('\n');
  expect([header, kept.length, kept[0].length]).toEqual(['@@ -0,0 +751,50 @@', 50, 500]);
});

test.each([
  ['an insertion just above', '@@ -9,0 +10,2 @@', 2],
  ['an insertion at the top', '@@ -0,0 +1 @@', 1],
  ['an insertion inside', '@@ -10,0 +11 @@', undefined],
  ['an insertion just below', '@@ -12,0 +13 @@', 0],
  ['a deletion just above', '@@ -7,3 +6,0 @@', -3],
  ['a change of the first', '@@ -9,2 +9 @@', undefined],
  ['a change of the last', '@@ -12 +12 @@', undefined],
  ['changes on both sides', '@@ -1 +1,5 @@\n+@@ -10 +10 @@\n@@ -13,4 +17 @@', 4],
])('lines 10 to 12, after %s', (_, patch, shift) => {
  expect(shiftOf(patch, 10, 12)).toBe(shift);
});
