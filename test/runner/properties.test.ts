/** What the runner parses, on seeded cases, against GitHub's own toolkit and against slow, plain restatements. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as core from '@actions/core';
import { afterEach, expect, test, vi } from 'vitest';
import { mayHoldCommand, parseCommand } from '../../runner/output/command-syntax.ts';
import { parseEnvFile } from '../../runner/output/env-file.ts';
import { LineSplitter } from '../../runner/output/lines.ts';
import { Masker } from '../../runner/output/mask.ts';
import { scratch } from '../support/scratch.ts';
import { random } from './harness.ts';

const SEEDS = Array.from({ length: 500 }, (_, seed) => seed * 7919);
const AWKWARD = [...'ab %:,;=]\n\ré🐝', '%0A', '%25', '%3B', '::', '<<', '##[error]'];
const isError = (name) => name === 'error';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

test('a command that the toolkit prints is read back as it was given', () => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  for (const seed of SEEDS) {
    const { text } = random(seed);
    // As on GitHub, a space at the end of the properties is lost.
    const [title, file, data] = [`${text(AWKWARD, 8)}.`, `${text(AWKWARD, 8)}.`, text(AWKWARD, 12)];
    core.error(data, { title, file });
    const [line, ...rest] = write.mock.lastCall[0].split(/\r|\n/);
    expect([parseCommand(line, isError), ...rest], `seed ${seed}`).toEqual([
      { name: 'error', properties: new Map(Object.entries({ title, file })), data },
      '',
    ]);
  }
});

test('a command in the older syntax is read back, wherever in its line it starts', () => {
  const escaped = (value) => value.replace(/[%\r\n;\]]/g, encodeURIComponent);
  for (const seed of SEEDS) {
    const { text } = random(seed);
    const [title, data] = [`${text(AWKWARD, 8)}.`, text(AWKWARD, 12)];
    const line = `${text([...'a #]'], 4)}##[error title=${escaped(title)};]${escaped(data)}`;
    expect(parseCommand(line, isError), `seed ${seed}`).toEqual({
      name: 'error',
      properties: new Map([['title', title]]),
      data,
    });
  }
});

test('the quick look at output misses no command', () => {
  const pieces = ['::error::', '::', '##[error]', 'a', ' ', '\t', '\u00a0', '\ufeff', '\u2028', '\n'];
  const commands = SEEDS.map((seed) => random(seed).text(pieces, 5)).filter((output) =>
    output.split('\n').some((line) => parseCommand(line, isError)),
  );
  expect(commands.length).toBeGreaterThan(100);
  expect(commands.filter((output) => !mayHoldCommand(output))).toEqual([]);
});

test('the outputs that the toolkit writes are read back as they were given', () => {
  const file = join(scratch(), 'output');
  writeFileSync(file, '');
  vi.stubEnv('GITHUB_OUTPUT', file);
  const given = SEEDS.map((seed) => {
    const { text } = random(seed);
    return [`n${text([...'a -:é'], 4)}.`, text([...AWKWARD, 'A=1', 'B<<END', 'END'], 12)];
  });
  for (const [name, value] of given) core.setOutput(name, value);
  expect([...parseEnvFile(readFileSync(file, 'utf8'))]).toEqual(given);
});

test('any environment file is read as its grammar says, or refused', () => {
  const NAME = String.raw`((?:(?!<<)[^=\n])+)`;
  const ENTRY = new RegExp(
    String.raw`(?:${NAME}=([^\n]*)|${NAME}<<([^\n]+)\n(?:([^]*?)\n)??\4|=[^\n]*|)(?:\n|$)`,
    'gy',
  );
  const expected = (file) => {
    const entries = [...file.matchAll(ENTRY)];
    if (entries.map(([all]) => all).join('') !== file) return 'refused';
    return entries.flatMap(([, name, value, block, , body = '']) =>
      name ? [[name, value]] : block ? [[block, body]] : [],
    );
  };
  const actual = (file) => {
    try {
      return [...parseEnvFile(file)];
    } catch (error) {
      expect(error.message).toMatch(/^line \d+ |never ends/);
      return 'refused';
    }
  };
  const lines = ['A=1\n', 'A<<E\n', 'A<<E=\n', 'A=<<E\n', 'E\n', 'E\n', 'E=\n', 'E\r\n', '\n', '<', '=', 'E'];
  const files = SEEDS.flatMap((seed) => [4, 6, 8].map((most) => random(seed).text(lines, most)));
  for (const file of files) expect(actual(file), JSON.stringify(file)).toEqual(expected(file));
  expect(files.filter((file) => file.includes('A<<') && expected(file) !== 'refused').length).toBeGreaterThan(
    20,
  );
});

test('masking hides exactly the characters that are part of a secret, however the output is cut into reads', () => {
  for (const seed of SEEDS) {
    const { text, below } = random(seed);
    // Few letters, so that secrets overlap and touch. None turns up in a secret's base64 or escaped forms.
    const secrets = [0, 1, 2].map(() => `é${text([...'éñ🐝'], 3)}`);
    const output = text([...secrets, ...'éñ🐝.', '\n', '\r', '\r\n'], 30);
    const expected = output
      .replace(/(\r\n|\r|\n)$/, '')
      .split(/\r\n|\r|\n/)
      .map((line) => {
        const units = line.split('');
        for (const secret of secrets)
          for (let at = 0; at < line.length; at++)
            if (line.startsWith(secret, at)) units.fill('*', at, at + secret.length);
        return units.join('').replace(/\*+/g, '***');
      });

    const masker = new Masker();
    for (const secret of secrets) masker.add(secret);
    const logged = [];
    const splitter = new LineSplitter(masker, { lines: (lines) => logged.push(masker.mask(lines)) });
    for (let rest = Buffer.from(output), length = 0; rest.length > 0; rest = rest.subarray(length)) {
      length = 1 + below(9);
      splitter.write(rest.subarray(0, length));
    }
    splitter.end();
    expect(logged.join('\n'), `seed ${seed}`).toBe(expected.join('\n'));
  }
});
