import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { parseQuery } from '../../../cells/search/query/parse.ts';
import { fold } from '../../../cells/search/query/patterns/fold.ts';
import { holds, stringsOf } from '../../../cells/search/query/patterns/formula.ts';
import { plan } from '../../../cells/search/query/plan.ts';
import { seeded } from '../../support/seeded.ts';
import { find, marked } from './fixtures.ts';

const ROUNDS = Number(process.env.SEARCH_ROUNDS ?? 300);
const numbers = (q, text, options = {}) => find(q, text, options)?.lines.map(({ line }) => line);
const passesPlan = (query, text) => holds(plan(query), (gram) => fold(text).includes(gram));

test('folding makes equal the letters that Unicode does, and moves none', () => {
  const codes = Array.from({ length: 0x1f000 }, (_, code) => String.fromCodePoint(code));
  const cased = codes.filter((letter) => /[\p{Cased}\p{CWCM}]/u.test(letter));
  const all = cased.join('');
  const folded = [...fold(all)];
  expect(fold(all).length).toBe(all.length);
  const kinds = Map.groupBy(cased, (_, n) => folded[n]);
  const wrong = [...kinds].filter(([one, same]) => all.match(new RegExp(one, 'giu')).join() !== same.join());
  expect(wrong).toEqual([]);
});

test.each([
  ['kelvin', '\u212aelvin', true],
  ['ΟΔΟΣ', 'οδος οδοσ', true],
  ['claſs', 'CLASS', true],
  ['𐐀𐐁𐐂', '𐐨𐐩𐐪', true],
  ['İstanbul', 'İSTANBUL', true],
  ['istanbul', 'İstanbul ıstanbul', false],
  ['strasse', 'straße', false],
])('%s against %s is alike for a term, an expression and the plan', (term, text, found) => {
  for (const q of [term, `/${term}/`]) {
    expect(marked(q, `İ ${text}`)).toEqual(found ? text.split(' ') : undefined);
    expect(passesPlan(parseQuery({ q }), text)).toBe(found);
  }
});

test('case counts when it is asked for, of the whole query or of one expression', () => {
  expect(marked('Pin /Pi./', 'pin Pin PIN', { case: 'match' })).toEqual(['Pin']);
  expect(marked('/(?-i)Pin/ x', 'pin Pin X')).toEqual(['Pin', 'X']);
});

test('an expression matches within a line, unless it names a line ending', () => {
  const text = 'a\r\nb\n\nc a';
  expect(numbers('/a\\s+b/', text)).toBeUndefined();
  expect(numbers('/a[^\\n]*$/', text)).toEqual([1, 4]);
  expect(numbers('/^$/', `${text}\n`)).toEqual([3]);
  expect(numbers('/\\r$/', text)).toEqual([1]);
  expect(numbers('/b\\n/', text)).toEqual([2]);
  expect(find('/(?s)b.*c/', text).lines).toEqual([
    { line: 2, text: 'b', ranges: [[0, 1]] },
    { line: 3, text: '', ranges: [] },
    { line: 4, text: 'c a', ranges: [[0, 1]] },
  ]);
});

test('context repeats no line, and the limit says that there is more', () => {
  const text = '\n2\nx\n4\nx\n6\n7\n8\n9\nx\nx\n';
  const { lines, more } = find('x', text, { context: 2, limit: 3 });
  expect(lines.map(({ line, context }) => [line, context.map((each) => each.line)])).toEqual([
    [3, [1, 2, 4]],
    [5, [6, 7]],
    [10, [8, 9]],
  ]);
  expect([more, find('x', text, { limit: 4 }).more]).toEqual([true, false]);
});

test('a file that matches by no line is given by its first', () => {
  expect(find('path:a.ts NOT z', 'one\ntwo').lines).toEqual([{ line: 1, text: 'one', ranges: [] }]);
});

test('a long line is cut around its first match, between characters', () => {
  const whole = `${'🐝'.repeat(5000)}.needle${'🐝'.repeat(5000)}`;
  const [{ text, ranges, omitted }] = find('needle', whole).lines;
  expect(text).toBe(whole.slice(omitted[0], -omitted[1]));
  expect([text.isWellFormed(), text.length <= 2000, text.slice(...ranges[0])]).toEqual([
    true,
    true,
    'needle',
  ]);
  for (const q of ['a', '/a/', '/a|\\n\\n/'])
    expect(find(q, `${'a '.repeat(900)}\na`).lines.map(({ ranges }) => ranges.length)).toEqual([50, 1]);
});

test('symbol: finds definitions by their whole name, which a term ranks first too', () => {
  const text = 'class Pin {\n  parse() {}\n  parseAll() { this.parse() }\n}';
  const symbols = [
    { name: 'Pin', kind: 'class', line: 1, start: 6, end: 9 },
    { name: 'parse', kind: 'method', container: 'Pin', line: 2, start: 2, end: 7 },
    { name: 'parseAll', kind: 'method', container: 'Pin', line: 3, start: 2, end: 10 },
  ];
  for (const q of ['symbol:PARSE', 'symbol:Pin.parse', 'symbol:Pin::parse', 'symbol:/^pin::.*e$/']) {
    expect(find(q, text, { symbols }).lines).toEqual([
      { line: 2, text: '  parse() {}', ranges: [[2, 7]], definition: 'method' },
    ]);
    expect(passesPlan(parseQuery({ q }), text)).toBe(true);
  }
  expect(numbers('symbol:/^Pin/', text, { symbols })).toEqual([1]);
  expect(numbers('symbol:/^parse/', text, { symbols })).toEqual([2, 3]);
  expect(find('parse(', text, { symbols }).lines.map((line) => line.definition)).toEqual([
    'method',
    undefined,
  ]);
  expect(find('pars', text, { symbols }).defines).toBe(false);
});

test.each([
  ['/class \\w+Error/', 'class  Error', 'class  Err'],
  ['/(get|set)Pin/', 'setpin', 'get set pin'],
  ['/colou?r/', 'color', 'colr colo'],
  ['/ab+cd/', 'ab bcd', 'ab cd'],
  ['/[Tt][Hh]e[nm]/', 'them', 'the'],
  ['one (two OR six) NOT ten', 'one six ten', 'one'],
])('the plan for %s rules files out', (q, kept, ruledOut) => {
  expect([kept, ruledOut].map((text) => passesPlan(parseQuery({ q }), text))).toEqual([true, false]);
});

test('no query makes a large plan, or backtracks', () => {
  const letters = (n) => String.fromCodePoint(0x4e00 + n, 0x5e00 + n, 0x6e00 + n);
  const many = Array.from({ length: 240 }, (_, n) => letters(n));
  const hard = [
    `/${'[a-h]'.repeat(199)}/`,
    `/${'(abc|de)?'.repeat(110)}/`,
    `/${many.join('|')}/`,
    `/${many.slice(0, 100).reduce((inner, word, n) => `${word}(${inner}${n % 2 ? '|xyz' : '.'})+`)}/`,
    `/${'('.repeat(8)}ab|cd${'){2}'.repeat(8)}/`,
    many.join(''),
  ];
  const depthOf = (formula) => (formula.of ? 1 + Math.max(...formula.of.map(depthOf)) : 0);
  for (const q of hard) {
    const grams = plan(parseQuery({ q }));
    expect(stringsOf(grams).length).toBeLessThanOrEqual(200);
    expect(depthOf(grams)).toBeLessThanOrEqual(6);
  }
  expect(find('/^(a+)+b$/', `${'a'.repeat(20_000)}b!`)).toBeUndefined();
});

/** Each atom with texts that it may match, so that a case is seldom a miss. */
const ATOMS = [
  ...[...'aabbcks σİı𐐀🐝-]}'].map((letter) => [letter, letter, letter.toUpperCase()]),
  ...[
    ['abc', 'abc', 'ABC'],
    ['.', 'a', '🐝'],
    ['\\w', 'b', '\u212a'],
    ['\\s', ' ', '\n'],
    ['\\pL', 'ς'],
    ['\\P{Greek}', 'a'],
    ['[ab]', 'a', 'B'],
    ['[]a]', ']', 'a'],
    ['[a-c-]', 'b', '-'],
    ['[^]a]', 'c'],
    ['[[:alpha:]-]', 'k'],
    ['[\\d\\]|)]', ']', '1'],
    ['[r-t]', 'ſ'],
    ['\\x61', 'a'],
    ['\\x{3a3}', 'ς'],
    ['\\142', 'b'],
    ['\\Qa(|\\E', 'a(|'],
    ['\\.', '.'],
    ['{,2}', '{,2}'],
    ['a{01}', 'a{01}', 'a'],
    ['\\n', '\n'],
  ],
  ...['^', '$', '\\b', '\\B', '(?i)', '(?-i)', '\\Q\\E', '()'].map((assertion) => [assertion, '']),
];
const COUNTS = {
  '?': [0, 1],
  '*': [0, 2],
  '+': [1, 3],
  '+?': [2],
  '{2}': [2],
  '{0}': [0],
  '{2,}': [3],
  '{5,6}': [5, 6],
};

function randomRegex(draw, depth = 2) {
  const pick = (list) => list[draw(list.length)];
  const parts = Array.from({ length: 1 + draw(5) }, () => {
    const [atom, ...texts] = pick(ATOMS);
    let part = { source: atom, sample: () => pick(texts) };
    if (depth > 0 && draw(4) === 0) {
      const options = Array.from({ length: 1 + draw(3) }, () => randomRegex(draw, depth - 1));
      const source = `${pick(['(', '(?:', '(?i:'])}${options.map(({ source }) => source).join('|')})`;
      part = { source, sample: () => pick(options).sample() };
    }
    if (draw(4) > 0) return part;
    const [count, times] = pick(Object.entries(COUNTS));
    return {
      source: part.source + count,
      sample: () => Array.from({ length: pick(times) }, part.sample).join(''),
    };
  });
  return {
    source: parts.map(({ source }) => source).join(''),
    sample: () => parts.map((part) => part.sample()).join(''),
  };
}

test('for random expressions, the plan keeps each file that matches, and the matcher agrees with a plain scan', () => {
  const draw = seeded(2);
  const seen = { matched: 0, ruledOut: 0 };
  for (let round = 0; round < ROUNDS; round++) {
    const { source, sample } = randomRegex(draw);
    const request = { q: `/${source}/`, case: draw(3) ? 'ignore' : 'match' };
    let regex: RE2JS;
    try {
      regex = RE2JS.compile(
        source,
        RE2JS.MULTILINE | (request.case === 'match' ? 0 : RE2JS.CASE_INSENSITIVE),
      );
    } catch {
      continue;
    }
    if (regex.programSize() > 1000) continue;
    const query = parseQuery(request);
    for (const text of [
      `x\n${sample()}\r\n${sample()}x`,
      `${sample().slice(1).toWellFormed()}\nz${sample()}.`,
      'İ\nabc',
    ]) {
      const lines = text.split(/\r?\n/).flatMap((line, n) => (regex.test(line) ? n + 1 : []));
      const spans = source.includes('\\n');
      const matches = spans ? regex.test(text) : lines.length > 0;
      const found = numbers(request.q, text, request);
      const label = JSON.stringify({ ...request, text });
      if (spans) expect(found !== undefined, label).toBe(matches);
      else expect(found ?? [], label).toEqual(lines);
      const kept = passesPlan(query, text);
      expect(kept || !matches, label).toBe(true);
      seen.matched += Number(matches);
      seen.ruledOut += Number(!kept);
    }
  }
  expect(Math.min(seen.matched, seen.ruledOut)).toBeGreaterThan(ROUNDS / 5);
});

test('for random terms under AND, OR and NOT, the plan and the matcher agree with a plain scan', () => {
  const draw = seeded(3);
  const letters = [...'abAkK\u212aσςΣİi𐐀𐐨("\\ '];
  const word = (length) => Array.from({ length }, () => letters[draw(letters.length)]).join('');
  for (let round = 0; round < ROUNDS; round++) {
    const text = word(30);
    const random = (depth) => {
      const kind = depth === 0 ? 'term' : ['term', 'NOT', 'AND', 'OR'][draw(4)];
      if (kind === 'term') {
        const term = draw(3) ? [...text].splice(draw(25), 1 + draw(5)).join('') : word(3);
        return [`"${term.replace(/["\\]/g, '\\$&')}"`, new RegExp(RegExp.escape(term), 'iu').test(text)];
      }
      const [[left, a], [right, b]] = [random(depth - 1), random(depth - 1)];
      return kind === 'NOT'
        ? [`NOT ${left}`, !a]
        : [`(${left} ${kind} ${right})`, kind === 'OR' ? a || b : a && b];
    };
    const [q, matches] = random(3);
    expect(find(q, text) !== undefined, `${q} in ${text}`).toBe(matches);
    expect(passesPlan(parseQuery({ q }), text) || !matches, `${q} in ${text}`).toBe(true);
  }
});
