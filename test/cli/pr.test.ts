/** What `waggle pr` makes of checks and diffs. */
import { expect, test } from 'vitest';
import { rowsOf } from '../../cli/commands/pr/check-rows.ts';
import { withControlsSpelled } from '../../cli/commands/pr/diff.ts';

const buckets = (reports) =>
  rowsOf({ checks: [], statuses: [], workflows: [], required: [], ...reports }).map(
    ({ name, bucket }) => `${bucket} ${name}`,
  );

test('a run stands for the jobs that have no check yet', () => {
  const checks = [{ name: 'ci.yml / build', conclusion: 'success' }];
  const withRun = (state) => buckets({ checks, workflows: [{ name: 'ci.yml', state }] });
  expect(withRun('pending')).toEqual(['pending ci.yml', 'pass ci.yml / build']);
  expect(withRun('failed')).toEqual(['fail ci.yml', 'pass ci.yml / build']);
  expect(withRun('passed')).toEqual(['pass ci.yml / build']);
});

test("a required check shows the server's verdict, whatever was posted under its name", () => {
  const name = 'ci.yml / test';
  const posted = {
    checks: [{ name, conclusion: 'success' }],
    statuses: [{ context: name, state: 'success' }],
  };
  expect(buckets({ ...posted, required: [{ name, state: 'failed' }] })).toEqual([`fail ${name}`]);
});

test('a diff keeps its bytes, but for those that a terminal would obey', () => {
  const bytes = (text) => Buffer.from(text).toString('latin1');
  const plain = `${bytes('+\tcafé “ā” שלום\r\n\f\n')}+caf\xe9\n`;
  expect(withControlsSpelled(plain)).toBe(plain);
  expect(withControlsSpelled(bytes('\x1b[2J\rx\u009b\u202e\x07'))).toBe(
    '<U+001B>[2J<U+000D>x<U+009B><U+202E><U+0007>',
  );
});
