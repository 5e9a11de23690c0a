import { createHash } from 'node:crypto';
import { readFileSync, statSync, symlinkSync } from 'node:fs';
import { create as globber } from '@actions/glob';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { hashFiles } from '../../runner/job/hash-files.ts';
import { parseCommand } from '../../runner/output/command-syntax.ts';
import { parseEnvFile } from '../../runner/output/env-file.ts';
import { LineSplitter } from '../../runner/output/lines.ts';
import { Masker } from '../../runner/output/mask.ts';
import { Matchers, parseMatcherFile } from '../../runner/output/matchers.ts';
import { scratch } from '../support/scratch.ts';
import { random, writeFiles } from './harness.ts';

const SEEDS = Array.from({ length: 300 }, (_, seed) => seed * 7919);
const AWKWARD = [
  'a',
  'b',
  ' ',
  '%',
  '%0A',
  '%25',
  ':',
  '::',
  ',',
  '=',
  '<<',
  '\n',
  '\r',
  'é',
  '🐝',
  ']',
  '"',
  '\\',
];

function maskerOf(...secrets) {
  const masker = new Masker();
  for (const secret of secrets) masker.add(secret);
  return masker;
}

/** What the log would hold after these reads. */
function logged(masker, reads, longestLine) {
  let log = '';
  const reader = {
    lines(text) {
      log += `${masker.mask(text)}\n`;
    },
    fragment(text) {
      log += text;
    },
  };
  const splitter = new LineSplitter(masker, reader, longestLine);
  for (const bytes of reads) splitter.write(bytes);
  splitter.end();
  return log;
}

describe('masking', () => {
  test('a secret is masked wherever a read ends, even inside a character or a line break', () => {
    const masker = maskerOf('pä🐝ss', 'first line\r\nsecond line');
    const bytes = Buffer.from('a pä🐝ss b\r\nfirst line\r\nsecond line\n');
    for (let cut = 0; cut <= bytes.length; cut++) {
      expect(logged(masker, [bytes.subarray(0, cut), bytes.subarray(cut)])).toBe('a *** b\n***\n***\n');
    }
  });

  test('no part of a secret shows when an overlong line goes out in pieces', () => {
    for (const seed of SEEDS) {
      const { text, below } = random(seed);
      const secrets = [`X${text(['X', 'Y'], 6)}`, `Y${text(['X', 'Y', 'Z'], 6)}`];
      const line = text([...secrets, '.', '..........', '🐝'], 80);
      const bytes = Buffer.from(line);
      const reads = [];
      for (let at = 0; at < bytes.length; at += reads.at(-1).length)
        reads.push(bytes.subarray(at, at + 1 + below(9)));
      const log = logged(maskerOf(...secrets), reads, 8);
      expect(log.replace(/[*\n]/g, ''), `seed ${seed}`).toBe(line.replace(/[XYZ]/g, ''));
    }
  });

  test('each line of a multi-line secret is masked, but not its lone braces', () => {
    const masker = maskerOf('{\n  "key": "value-1",\n  "list": [\n  ],\n}');
    expect(masker.mask('if (x) { "key": "value-1", } [a],')).toBe('if (x) { *** } [a],');
  });

  test('secrets that overlap or touch leave nothing between them', () => {
    expect(maskerOf('abcd', 'cdef').mask('1 abcdef 2 abcdabcd 3')).toBe('1 *** 2 *** 3');
  });

  test('an empty secret masks nothing', () => {
    expect(maskerOf('', ' \n').mask('a b\nc')).toBe('a b\nc');
  });

  test('a secret is recognised in base64, JSON and URLs', () => {
    for (const seed of SEEDS) {
      const { text } = random(seed);
      const secret = `secret${text(AWKWARD, 12)}!x`;
      const masker = maskerOf(secret);
      const whole = [
        JSON.stringify(secret).slice(1, -1),
        encodeURIComponent(secret),
        new URLSearchParams({ '': secret }).toString().slice(1),
        Buffer.from(secret).toString('base64'),
      ];
      for (const form of whole) expect(masker.mask(`<${form}>`), `seed ${seed}`).toBe('<***>');
      for (const prefix of ['', 'u', 'u:']) {
        const embedded = Buffer.from(`${prefix}${secret}.`).toString('base64');
        expect(masker.mask(embedded), `seed ${seed}`).toMatch(/^.{0,3}\*\*\*.{0,5}$/);
      }
    }
  });

  test('a long secret is recognised in the rows that `base64` prints', () => {
    const secret = 'long-secret-0123456789'.repeat(7);
    const rows = Buffer.from(`${secret}\n`)
      .toString('base64')
      .match(/.{1,76}/g);
    expect(rows.map((row) => maskerOf(secret).mask(row))).toEqual(['***', '***', '***']);
  });
});

describe('workflow commands', () => {
  const escapeAll = (text, pattern) => text.replace(pattern, encodeURIComponent);

  test('any properties and data survive the escaping', () => {
    for (const seed of SEEDS) {
      const { text } = random(seed);
      const [title, file, data] = [`${text(AWKWARD, 8)}.`, `${text(AWKWARD, 8)}.`, text(AWKWARD, 12)];
      const [a, b] = [title, file].map((value) => escapeAll(value, /[%\r\n:,]/g));
      const line = `  ::Error title=${a},FILE=${b}::${escapeAll(data, /[%\r\n]/g)}`;
      expect(
        parseCommand(line, (name) => name === 'error'),
        `seed ${seed}`,
      ).toEqual({
        name: 'error',
        properties: new Map(Object.entries({ title, file })),
        data,
      });
    }
  });

  test.for(['::', '::error', 'text ::error::x', '::errors::x', '##[error', ':: error::x'])(
    '%j is only text',
    (line) => {
      expect(parseCommand(line, (name) => name === 'error')).toBeUndefined();
    },
  );
});

describe('environment files', () => {
  test('any value survives in a block, and any single line after =', () => {
    for (const seed of SEEDS) {
      const { text } = random(seed);
      const [block, line] = [text([...AWKWARD, 'END ', ' END'], 15), text(AWKWARD, 8).replaceAll('\n', '')];
      const file = `\nA<<END\n${block}\nEND\nB=${line}`;
      expect([...parseEnvFile(file)], `seed ${seed}`).toEqual([
        ['A', block],
        ['B', line],
      ]);
    }
  });

  test.for([
    ['A=1\nword', 'line 2 is neither'],
    ['<<END', 'line 1 is neither'],
    ['A<<', 'no delimiter'],
    ['A<<END\nvalueEND', 'never ends'],
  ])('%j is refused', ([file, message]) => {
    expect(() => [...parseEnvFile(file)]).toThrow(message);
  });
});

test('a problem matcher that backtracks without end is removed', () => {
  const matchers = new Matchers();
  const pattern = [{ regexp: '^((a+)+)$', message: 1 }];
  matchers.add(parseMatcherFile(JSON.stringify({ problemMatcher: [{ owner: 'slow', pattern }] })));
  const removed = [];
  matchers.scan([`${'a'.repeat(80)}!`], (owner) => removed.push(owner));
  expect(removed).toEqual(['slow']);
  expect(matchers.scan(['a'], () => {}).size).toBe(0);
});

test("hashFiles takes the files that GitHub's globber finds, in its order", async () => {
  const folder = scratch();
  const names = [
    'z.lock',
    'a.lock',
    'B.lock',
    '.hidden/a.lock',
    'src/a.ts',
    'src/deep/a.lock',
    'src-2/a.ts',
    '{a,b}',
  ];
  writeFiles(folder, Object.fromEntries(names.map((name) => [name, name])));
  symlinkSync('src', `${folder}/link`);
  symlinkSync('z.lock', `${folder}/link.lock`);
  // The globber prints debug commands.
  const quiet = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => quiet.mockRestore());

  const cases = [
    ['**/*.lock'],
    ['z.lock', 'a.lock'],
    ['src/deep/*', '*.lock', 'src/a.ts'],
    ['src'],
    ['src*/'],
    ['**', '!src/**', 'src/deep'],
    ['./[ab].loc?', '{a,b}'],
    ['.'],
    ['nothing/*'],
  ];
  for (const patterns of cases) {
    const rooted = patterns.map((pattern) =>
      pattern.replace(/^!?(\.(\/|$))?/, (lead) => `${lead[0] === '!' ? '!' : ''}${folder}/`),
    );
    const found = await (await globber(rooted.join('\n'), { followSymbolicLinks: false })).glob();
    const files = found.filter((file) => statSync(file).isFile());
    const hashes = files.map((file) => createHash('sha256').update(readFileSync(file)).digest());
    const expected = files.length > 0 ? createHash('sha256').update(Buffer.concat(hashes)).digest('hex') : '';
    for (const form of [patterns, rooted]) {
      expect(await hashFiles(folder, form, new AbortController().signal), form.join(' ')).toBe(expected);
    }
  }
});
