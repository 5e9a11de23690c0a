import { expect, test } from 'vitest';
import { parseEnvFile } from '../../cli/core/named-values.ts';

test('a .env file keeps every character of its values', () => {
  const lines = [
    '# a comment',
    'PLAIN=a#b=c  # why',
    '',
    ' export SPACED = two words ',
    'EMPTY=',
    String.raw`SINGLE='\n # "kept"'`,
    String.raw`DOUBLE="a\nb \"c\" \d" # why`,
    'KEY="-----BEGIN',
    'END-----"',
  ];
  for (const lineBreak of ['\n', '\r\n']) {
    expect(Object.fromEntries(parseEnvFile('.env', lines.join(lineBreak)))).toEqual({
      PLAIN: 'a#b=c',
      SPACED: 'two words',
      EMPTY: '',
      SINGLE: '\\n # "kept"',
      DOUBLE: 'a\nb "c" \\d',
      KEY: '-----BEGIN\nEND-----',
    });
  }
});

test.each([
  ['A=1\nhunter2\n', '.env:2: expected NAME=VALUE'],
  ['MY-KEY=hunter2', '.env:1: expected NAME=VALUE'],
  ['\n\nA="hunter2\n', '.env:3: the value of A has no closing quote'],
  ["A='hunter2'x", '.env:1: the value of A goes on after its closing quote'],
])('%j is refused by its line, and without its value', (text, message) => {
  expect(() => parseEnvFile('.env', text)).toThrow(message);
  expect(() => parseEnvFile('.env', text)).not.toThrow('hunter2');
});
