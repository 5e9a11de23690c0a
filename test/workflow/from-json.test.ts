import { expect, test } from 'vitest';
import { fromJson } from '../../workflow/expressions/from-json.ts';
import { chooser } from './fixtures.ts';

test.for([
  ['{a: \'x\', 18: "y", $é_ : 1,}', { a: 'x', 18: 'y', $é_: 1 }],
  ['{"a":1}\n{"a":2}', { a: 1 }],
  ['{"a":1}}', { a: 1 }],
  ['"a"b', 'a'],
  ['1 2', 1],
  ['1,2', 1],
  ['true, false', true],
  ['"one\ntwo\tthree"', 'one\ntwo\tthree'],
  [String.raw`'it\'s \"\/\u00e9\ud83d'`, 'it\'s "/é\ufffd'],
  ['[010, 0x1F, -010, .5, 5., 1e3, 0e1, 0xFFFFFFFFFFFFFFFF]', [8, 31, -10, 0.5, 5, 1000, 0, -1]],
  ['[NaN, Infinity, -Infinity, 1e999]', [NaN, Infinity, -Infinity, Infinity]],
  ['[1,,2,]', [1, '', 2]],
  ['{a:, b: undefined}', { a: '', b: '' }],
  ['[1 /* a */, // b\n true/**/]', [1, true]],
  ['/* first */ {"a":1}', ' first '],
  ['\u00a0\0[\u2028]', []],
  ['{"Key":1,"key":2}', { Key: 2 }],
  ['new Date(1, "a")', 'new Date(1, "a")'],
])('%j is read as GitHub reads it', ([text, value]) => {
  expect(fromJson(text)).toEqual(value);
});

test.for([
  ...[
    'abc',
    'True',
    'nul',
    'truex',
    'true:',
    '+1',
    '-',
    '1.2.3',
    '1x',
    '1:',
    '08',
    '00.5',
    '-0x1',
    '2024-01-01',
  ],
  ...['[1', '[1 2]', '[1}', '{"a":', '{"a":}', '{a-b:1}', '{,}', '{a:1,,}', '{a /**/ :1}', ']', '[/* open'],
  ...[
    '"open',
    String.raw`"\x41"`,
    String.raw`"\v"`,
    String.raw`"\u12"`,
    '"a\\\nb"',
    '\ufeff{}',
    '1'.repeat(381),
  ],
])('%j is refused, by its position alone', (text) => {
  expect(() => fromJson(text)).toThrow(
    /^fromJSON was given text that stops being JSON at line \d+, column \d+$/,
  );
});

test('lists and mappings nest 64 deep, and no deeper', () => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  expect(JSON.stringify(fromJson(nested(64)))).toBe(nested(64));
  for (const depth of [65, 100_000]) expect(() => fromJson(nested(depth))).toThrow('deeper than 64');
});

test('all JSON is read as JSON', () => {
  const choose = chooser(5);
  const characters = [...'a"\'\\/*,:{]\n\0 é🐝'];
  const text = () => choose.several(0, 5, () => choose.one(characters)).join('');
  const scalars = [null, true, false, 0, -1.5, 1e21, 1e-7, 2 ** 53];
  const value = (depth) =>
    choose.one([
      () => choose.one(scalars),
      text,
      () => choose.several(0, depth, () => value(depth - 1)),
      () => Object.fromEntries(choose.several(0, depth, (n) => [n ? text() : '__proto__', value(depth - 1)])),
    ])();
  for (let round = 0; round < 500; round++) {
    const json = JSON.stringify(value(4), null, choose.below(3));
    expect(fromJson(json)).toEqual(JSON.parse(json));
  }
});
