import { expect, test } from 'vitest';
import { matchLines, mistakeLines, noteOn } from '../../../cli/display/matches.ts';
import { definitionsOf, requestIn, usesOf } from '../../../web/code/search/requests.ts';
import { find, marked } from './fixtures.ts';

function printed(q: string, files: Record<string, string>, { context = 0, headings = false } = {}) {
  const matches = Object.entries(files).flatMap(([path, text]) =>
    find(q, text, { context }).lines.map((line) => ({
      ...line,
      repository: 'acme/app',
      commit: 'c'.repeat(40),
      path,
    })),
  );
  const paint = (style, text) => (headings && style.includes('red') ? `[${text}]` : text);
  return matchLines(matches, { headings, gaps: context > 0, paint });
}

const FILES = { a: 'x\n2\n3\n4\nax x', b: '1\nx' };

test('in a pipe each line has its file, and on a terminal each file has a heading', () => {
  expect(printed('x', FILES)).toEqual(['acme/app/a:1:x', 'acme/app/a:5:ax x', 'acme/app/b:2:x']);
  expect(printed('x', FILES, { context: 1 }).join(' | ').replaceAll('acme/app/', '')).toBe(
    'a:1:x | a-2-2 | -- | a-4-4 | a:5:ax x | -- | b-1-1 | b:2:x',
  );
  expect(printed('x', FILES, { context: 1, headings: true }).join(' | ')).toBe(
    'acme/app/a ccccccc | 1:[x] | 2-2 | -- | 4-4 | 5:a[x] [x] |  | acme/app/b ccccccc | 1-1 | 2:[x]',
  );
});

test('control characters in code and in paths are spelled out, and a cut line says so', () => {
  expect(printed('x', { 'a\nb': '\t\u001b]0;x\u0007\r\u009b\u202e' })).toEqual([
    'acme/app/a‹U+000A›b:1:\t‹U+001B›]0;x‹U+0007›‹U+000D›‹U+009B›‹U+202E›',
  ]);
  expect(printed('x', { a: `${'.'.repeat(3000)}x${'.'.repeat(3000)}` })[0]).toMatch(/:1:…\.{100}x\.+…$/);
});

test('carets stand under a mistake, also after wide characters and far along a query', () => {
  expect(mistakeLines('検索\te\u0301 OR', { message: 'No.', range: [6, 8] })).toEqual([
    'column 7 of the query: No.',
    '  検索 e\u0301 OR',
    '         ^^',
  ]);
  const [, shown, carets] = mistakeLines(`${'a'.repeat(500)}(${'b'.repeat(400)}`, {
    message: '',
    range: [500, 501],
  });
  expect([shown.length < 110, shown[carets.indexOf('^')]]).toEqual([true, '(']);
});

test('a search that was cut short, or that searched nothing, says so', () => {
  const reply = { matches: [], complete: true, repositories: 1 };
  expect(noteOn(reply)).toBeUndefined();
  expect(noteOn({ ...reply, complete: false, cutBy: 'time' })).toMatch(/incomplete.*time ran out/);
  expect(noteOn({ ...reply, repositories: 0 })).toMatch(/nothing was searched/);
});

test('a name in a file is looked up as a whole word, whatever it is spelled with', () => {
  for (const name of ['pin', '$pin', 'größé', 'AND', 'a/b"(?']) {
    expect(marked(usesOf(name), `pins (${name}) spin ANDY`, { case: 'match' })).toEqual([name]);
    const symbols = [{ name, kind: 'function', line: 1, start: 0, end: name.length }];
    expect(marked(definitionsOf(name), name, { symbols })).toEqual([name]);
  }
});

test('an address with values that no control offers gets the defaults', () => {
  expect(requestIn({ q: 'a', limit: '99999', context: '-1', case: 'x', language: '' })).toEqual(
    requestIn({ q: 'a' }),
  );
});
